import {
  ApiVersions,
  type Call,
  decodeRequest,
  encodeResponse,
  ErrorCode,
  Produce,
  ProtocolError,
  type RequestHeader,
  type ResponseInput,
} from '@lograft/protocol';
import type { Handler } from './handler.ts';

export interface Audience {
  readonly servesClients: boolean;
  readonly servesPeers: boolean;
}

export interface DispatcherOptions {
  readonly maxRequestElements: number;
  /** While the node is starting: resolves with whether it has become able to serve clients. Afterwards undefined. */
  whenServing(): Promise<boolean> | undefined;
}

/** Clients that see this level bump their epoch with every transaction. It never changes, nor does its epoch. */
const FEATURES = {
  supportedFeatures: [{ name: 'transaction.version', minVersion: 2, maxVersion: 2 }],
  finalizedFeaturesEpoch: 1,
  finalizedFeatures: [{ name: 'transaction.version', minVersionLevel: 2, maxVersionLevel: 2 }],
};

const isPeerOnly = ({ access }: Handler): boolean =>
  'operation' in access && access.operation === 'ClusterAction';

/** Decodes, authorizes and answers the requests of one listener. */
export class Dispatcher {
  private readonly handlers = new Map<number, Handler>();
  private readonly allowed = new Set<Handler>();

  constructor(
    handlers: readonly Handler[],
    audience: Audience,
    private readonly options: DispatcherOptions,
  ) {
    for (const handler of handlers) {
      this.handlers.set(handler.api.key, handler);
      if (isPeerOnly(handler) ? audience.servesPeers : audience.servesClients) this.allowed.add(handler);
    }
  }

  /** Gives the reply's frame, if there is one. As in Kafka, a request that is not understood costs the connection. */
  async dispatch(frame: Buffer, header: RequestHeader, call: Call): Promise<Buffer[] | undefined> {
    const { apiKey, version } = header;
    if (apiKey === ApiVersions.key) return this.answerApiVersions(frame, header);
    const handler = this.handlers.get(apiKey);
    if (handler === undefined) throw new ProtocolError(`API key ${apiKey} is not served`);
    const { api } = handler;
    if (!this.allowed.has(handler)) throw new ProtocolError(`${api.name} is not served on this listener`);
    if (version < api.versions.min || version > api.versions.max) {
      throw new ProtocolError(`version ${version} of ${api.name} is not served`);
    }
    const starting = isPeerOnly(handler) ? undefined : this.options.whenServing();
    if (starting !== undefined && !(await starting))
      throw new ProtocolError('this broker has not joined its cluster yet');

    const response = await handler.handle(
      decodeRequest(api, version, frame, this.options.maxRequestElements),
      call,
    );
    return response && encodeResponse(api, header, response);
  }

  private answerApiVersions(frame: Buffer, header: RequestHeader): Buffer[] {
    const answer = (version: number, body: ResponseInput<typeof ApiVersions>): Buffer[] =>
      encodeResponse(ApiVersions, { version, correlationId: header.correlationId }, body);
    const { version } = header;
    if (version < ApiVersions.versions.min || version > ApiVersions.versions.max) {
      // A newer client's body cannot be read, but every client can read version 0, and asks again.
      return answer(0, { errorCode: ErrorCode.UNSUPPORTED_VERSION, apiKeys: [advertise(ApiVersions)] });
    }
    const request = decodeRequest(ApiVersions, version, frame, this.options.maxRequestElements);
    if (version >= 3 && ![request.clientSoftwareName, request.clientSoftwareVersion].every(isSoftwareLabel)) {
      return answer(version, { errorCode: ErrorCode.INVALID_REQUEST, apiKeys: [] });
    }
    const apis = [ApiVersions, ...[...this.allowed].map(({ api }) => api)].sort((a, b) => a.key - b.key);
    return answer(version, { errorCode: ErrorCode.NONE, apiKeys: apis.map(advertise), ...FEATURES });
  }
}

function advertise({ key, versions }: Handler['api']): {
  apiKey: number;
  minVersion: number;
  maxVersion: number;
} {
  // Before 2.11.1, librdkafka stops compressing unless Produce is listed from 0. Kafka lists it so too.
  return { apiKey: key, minVersion: key === Produce.key ? 0 : versions.min, maxVersion: versions.max };
}

function isSoftwareLabel(text: string): boolean {
  return /^[a-zA-Z\d.-]+$/.test(text) && !/^[.-]|[.-]$/.test(text);
}
