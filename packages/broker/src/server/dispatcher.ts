import { type Clock, invariant } from '@lograft/host';
import { type Image, isReservedTopic, quote } from '@lograft/metadata';
import {
  type Api,
  ApiVersions,
  type Call,
  type Caller,
  decodeRequest,
  encodeResponse,
  ErrorCode,
  Produce,
  ProtocolError,
  type Reply,
  type RequestHeader,
  type RequestOf,
  type ResponseInput,
} from '@lograft/protocol';
import { Access } from '../access/access.ts';
import type { Gate } from '../access/gate.ts';
import type { Handler } from './handler.ts';
import type { RequestStats } from './request-stats.ts';

export interface Audience {
  readonly servesClients: boolean;
  readonly servesPeers: boolean;
}

export interface DispatcherOptions {
  readonly clock: Clock;
  statsOf(api: Api): RequestStats;
  readonly maxRequestElements: number;
  readonly gate: Gate;
  /** Whether the listener knows who its callers are. If not, it cannot tell a node from anybody else. */
  readonly authenticates: boolean;
  /** While the node is starting: resolves with whether it has become able to serve clients. Afterwards undefined. */
  whenServing(): Promise<boolean> | undefined;
}

const isPeerOnly = ({ access }: Handler): boolean => access.kind === 'peer';
const everyTopic = (): boolean => true;
const usersTopics = (name: string): boolean => !isReservedTopic(name);

/** Decodes, authorizes, answers and measures the requests of one listener. */
export class Dispatcher {
  private readonly handlers = new Map<number, Handler>();
  private readonly allowed = new Map<Handler, RequestStats>();

  constructor(
    handlers: readonly Handler[],
    private readonly audience: Audience,
    private readonly options: DispatcherOptions,
  ) {
    for (const handler of handlers) {
      invariant(!this.handlers.has(handler.api.key), `${handler.api.name} has a key of its own`);
      this.handlers.set(handler.api.key, handler);
      if (isPeerOnly(handler) ? audience.servesPeers : audience.servesClients)
        this.allowed.set(handler, options.statsOf(handler.api));
    }
  }

  /** Whether the caller counts as another node here, and so may use the private APIs and what is reserved for nodes. */
  admitsPeer(caller: Caller): boolean {
    return this.audience.servesPeers && (!this.options.authenticates || this.options.gate.isNode(caller));
  }

  /** Gives the reply's frame, if there is one. As in Kafka, a request that is not understood costs the connection. */
  async dispatch(frame: Buffer, header: RequestHeader, call: Call): Promise<Buffer[] | undefined> {
    const { apiKey, version } = header;
    if (apiKey === ApiVersions.key) return this.answerApiVersions(frame, header);
    const handler = this.handlers.get(apiKey);
    if (handler === undefined) throw new ProtocolError(`API key ${apiKey} is not served`);
    const { api } = handler;
    const stats = this.allowed.get(handler);
    if (stats === undefined) throw new ProtocolError(`${api.name} is not served on this listener`);
    if (version < api.versions.min || version > api.versions.max) {
      throw new ProtocolError(`version ${version} of ${api.name} is not served`);
    }
    const { caller } = call;
    if (isPeerOnly(handler) && !this.admitsPeer(caller))
      throw new ProtocolError(
        `${api.name} is for nodes, and ${quote(caller.principal)} may not act as one; if it is one, add it to super.users`,
      );
    if (!isPeerOnly(handler) && caller.isPeerOnly)
      throw new ProtocolError(`this broker knew ${quote(caller.principal)} only as a node when it logged in`);
    // A broker that is serving has applied its own registration, and so every ACL from before it started.
    const starting = isPeerOnly(handler) ? undefined : this.options.whenServing();
    if (starting !== undefined && !(await starting))
      throw new ProtocolError('this broker has not joined its cluster yet');

    const { clock } = this.options;
    const startMs = clock.monotonicMs();
    const request = decodeRequest(api, version, frame, this.options.maxRequestElements);
    const response = await this.authorizeAndHandle(handler, request, call);
    stats.durations.add(clock.monotonicMs() - startMs);
    return response && encodeResponse(api, header, response, stats);
  }

  private authorizeAndHandle(
    { api, access, handle }: Handler,
    request: RequestOf<Api>,
    call: Call,
  ): Reply<Api> | Promise<Reply<Api>> {
    const { gate, authenticates } = this.options;
    const { isOn } = gate.parts.authorizer;
    if (access.kind === 'screened' && (isOn || access.isAlwaysRun)) {
      return access.screen(
        request,
        new Access(gate, api.name, call.version, call.caller),
        async (allowed, isVisible = everyTopic) => handle(allowed, call, isVisible),
      );
    }
    if (access.kind !== 'privileged' || gate.isNode(call.caller)) return handle(request, call, everyTopic);
    const isOperator = isOn
      ? new Access(gate, api.name, call.version, call.caller).may('ALTER', 'CLUSTER')
      : !authenticates || gate.admitsAsNode(api.name, call.caller);
    return isOperator ? handle(request, call, usersTopics) : access.refuse(request);
  }

  answerApiVersions(frame: Buffer, header: RequestHeader): Buffer[] {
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
    const apis = [ApiVersions, ...[...this.allowed.keys()].map(({ api }) => api)].sort(
      (a, b) => a.key - b.key,
    );
    const features = featuresOf(this.options.gate.parts.image);
    return answer(version, { errorCode: ErrorCode.NONE, apiKeys: apis.map(advertise), ...features });
  }
}

function featuresOf({ formats: { own, version } }: Image): Partial<ResponseInput<typeof ApiVersions>> {
  const features = [
    { name: 'format.version', minVersion: own.minFormat, maxVersion: own.maxFormat, level: version },
    // Clients that see this level bump their epoch with every transaction.
    { name: 'transaction.version', minVersion: 2, maxVersion: 2, level: 2 },
  ];
  return {
    supportedFeatures: features,
    // The one level that changes only rises.
    finalizedFeaturesEpoch: version,
    finalizedFeatures: features.map(({ name, level }) => ({
      name,
      minVersionLevel: level,
      maxVersionLevel: level,
    })),
  };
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
