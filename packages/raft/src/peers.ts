import { type Endpoint, formatEndpoint, type Timer } from '@lograft/host';
import {
  type Api,
  Connection,
  isConnectionError,
  type RequestInput,
  type ResponseOf,
  watchPeer,
} from '@lograft/protocol';
import type { AddressBook } from './address-book.ts';
import { VERSION } from './apis.ts';
import type { NodeAddress, RaftHost, RaftOptions } from './contract.ts';

const MAX_PENDING_REQUESTS = 1024;
const MAX_RESPONSE_BYTES = 1024 * 1024;
/** A connection that carries less than this is taken for dead. */
const MIN_BYTES_PER_MS = 500;
const IDLE_MS = 30_000;

interface Link {
  readonly connection: Promise<Connection | undefined>;
  pendingCount: number;
  pendingBytes: number;
  lastUsedMs: number;
}

/** One outgoing connection for each address, dialled on demand. What cannot be delivered is dropped. */
export class Peers {
  private readonly linkByAddress = new Map<string, Link>();
  private readonly timeoutMs: number;
  private isClosed = false;

  constructor(
    private readonly host: Pick<RaftHost, 'clock' | 'network' | 'logger' | 'fail'>,
    private readonly options: Pick<RaftOptions, 'nodeId' | 'pool' | 'electionTimeoutMs'>,
    readonly addresses: AddressBook,
  ) {
    this.timeoutMs = 2 * options.electionTimeoutMs;
  }

  watch(node: NodeAddress, onRefused: () => void): Timer {
    return watchPeer(this.host, this.addresses.locate(node), onRefused);
  }

  /** Undefined if no response came. Requests to one address leave in the order of the calls. */
  async request<A extends Api>(
    endpoint: Endpoint,
    api: A,
    body: RequestInput<A>,
    payloadBytes = 0,
  ): Promise<ResponseOf<A> | undefined> {
    if (this.isClosed) return undefined;
    const link = this.linkByAddress.get(formatEndpoint(endpoint)) ?? this.dial(endpoint);
    if (link.pendingCount >= MAX_PENDING_REQUESTS) return undefined;
    link.lastUsedMs = this.host.clock.monotonicMs();
    link.pendingCount += 1;
    link.pendingBytes += payloadBytes;
    const timeoutMs = Math.ceil(this.timeoutMs + link.pendingBytes / MIN_BYTES_PER_MS);
    try {
      return await (await link.connection)?.request(api, VERSION, body, timeoutMs);
    } catch (error) {
      return this.noteFailure(endpoint, error);
    } finally {
      link.pendingCount -= 1;
      link.pendingBytes -= payloadBytes;
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.linkByAddress.values()].map(hangUp));
  }

  private dial(endpoint: Endpoint): Link {
    const { host, options, linkByAddress } = this;
    const nowMs = host.clock.monotonicMs();
    // Only dialling adds a link, so sweeping here keeps those to departed learners from piling up.
    for (const link of linkByAddress.values()) {
      if (link.pendingCount === 0 && nowMs - link.lastUsedMs > IDLE_MS) hangUp(link).catch(host.fail);
    }
    const connection = Connection.open(host, endpoint, {
      clientId: `raft-${options.nodeId}`,
      connectTimeoutMs: this.timeoutMs,
      pool: options.pool,
      maxResponseBytes: MAX_RESPONSE_BYTES,
    }).catch((error: unknown) => this.noteFailure(endpoint, error));
    const link = { connection, pendingCount: 0, pendingBytes: 0, lastUsedMs: nowMs };
    const address = formatEndpoint(endpoint);
    linkByAddress.set(address, link);
    connection
      .then(async (opened) => {
        if (opened !== undefined) await opened.closed;
        linkByAddress.delete(address);
      })
      .catch(host.fail);
    return link;
  }

  private noteFailure(endpoint: Endpoint, error: unknown): undefined {
    if (!isConnectionError(error)) throw error;
    this.host.logger.debug({ peer: formatEndpoint(endpoint), cause: error.message }, 'A Raft request failed');
    return undefined;
  }
}

async function hangUp(link: Link): Promise<void> {
  (await link.connection)?.close();
}
