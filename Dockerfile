# docs/operations.md says how to run it.

FROM node:24-slim AS build
WORKDIR /src
COPY . .
RUN npm pack

FROM node:24-slim
RUN --mount=from=build,source=/src,target=/src \
    npm install --global --no-audit --no-fund /src/lograft-*.tgz \
 && npm cache clean --force \
 && install -d -o 1000 -g 1000 /var/lib/lograft

# The base image's user `node`, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
# Not LOGRAFT_LOG_DIRS, which would win over the log.dirs of a mounted file.
ENV LOGRAFT_LOG_DIR=/var/lib/lograft
ENV LOGRAFT_HTTP_LISTENER=:8092
VOLUME /var/lib/lograft
EXPOSE 9092 8092

HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8092/ready').then(({ ok }) => process.exit(ok ? 0 : 1), () => process.exit(1))"]

# With no shell in between, SIGTERM reaches the node, which hands over its partitions.
ENTRYPOINT ["lograft"]
CMD ["server"]
