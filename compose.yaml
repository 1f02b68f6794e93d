# Three nodes on one machine, with no authentication: `docker compose up --wait`.
#
#   From this machine       localhost:9092,localhost:9093,localhost:9094
#   From another service    lograft-1:19092,lograft-2:19092,lograft-3:19092
#   Health and metrics      http://localhost:8092, 8093 and 8094
name: lograft

x-node: &node
  build: .
  restart: unless-stopped
  stop_grace_period: 2m
  read_only: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']

x-settings: &settings
  LOGRAFT_PROCESS_ROLES: broker,controller,bookie
  LOGRAFT_LISTENERS: HOST://:9092,SERVICES://:19092,CONTROLLER://:9192
  LOGRAFT_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,SERVICES:PLAINTEXT,CONTROLLER:PLAINTEXT
  LOGRAFT_CONTROLLER_QUORUM_VOTERS: 1@lograft-1:9192,2@lograft-2:9192,3@lograft-3:9192

services:
  lograft-1:
    <<: *node
    environment:
      <<: *settings
      LOGRAFT_NODE_ID: 1
      LOGRAFT_ADVERTISED_LISTENERS: HOST://localhost:9092,SERVICES://lograft-1:19092
    ports: ['127.0.0.1:9092:9092', '127.0.0.1:8092:8092']
    volumes: ['data-1:/var/lib/lograft']

  lograft-2:
    <<: *node
    environment:
      <<: *settings
      LOGRAFT_NODE_ID: 2
      LOGRAFT_ADVERTISED_LISTENERS: HOST://localhost:9093,SERVICES://lograft-2:19092
    ports: ['127.0.0.1:9093:9092', '127.0.0.1:8093:8092']
    volumes: ['data-2:/var/lib/lograft']

  lograft-3:
    <<: *node
    environment:
      <<: *settings
      LOGRAFT_NODE_ID: 3
      LOGRAFT_ADVERTISED_LISTENERS: HOST://localhost:9094,SERVICES://lograft-3:19092
    ports: ['127.0.0.1:9094:9092', '127.0.0.1:8094:8092']
    volumes: ['data-3:/var/lib/lograft']

volumes:
  data-1:
  data-2:
  data-3:
