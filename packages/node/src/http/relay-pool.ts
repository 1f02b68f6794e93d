import type { Brokers, Relayed, Subject } from '@lograft/console';
import { type Endpoint, every, formatEndpoint, type Network } from '@lograft/host';
import { Connection, isConnectionError, Relay } from '@lograft/protocol';
import type { Site } from './site.ts';

const CONNECT_TIMEOUT_MS = 5000;
/** A backstop: the console gives up sooner. */
const REQUEST_TIMEOUT_MS = 60_000;
const MAX_IDLE_PER_BROKER = 8;
const IDLE_MS = 30_000;

interface Idle {
  readonly connection: Connection;
  readonly sinceMs: number;
}

/** Carries the console's requests to brokers, on connections that are the node's own and that all users share. */
export class RelayPool implements Brokers {
  /** By address, the latest last. A connection answers in order, so each carries one request at a time. */
  private readonly idle = new Map<string, Idle[]>();

  constructor(private readonly site: Site) {
    every(site.host.clock, IDLE_MS, () => this.closeIdle());
  }

  guides(): Endpoint[] {
    const faults = new Map(this.site.faults?.nodes().map(({ id, fault }) => [id, fault]));
    const running = this.site
      .members()
      .flatMap(({ config, node }) => (node ? { id: config.nodeId, node } : []));
    // One that is cut off, or has only just started, answers with what is out of date.
    const informed = running.filter(({ id, node }) => node.hasJoined && faults.get(id) === undefined);
    const image = (informed[0] ?? running[0])?.node.cluster.image;
    const rankOf = (id: number): number =>
      (informed.some((each) => each.id === id) ? 0 : 2) + (image?.isLive(id) ? 0 : 3);
    return [...(image?.brokers.values() ?? [])]
      .filter(({ id }) => faults.get(id) !== 'killed')
      .sort((a, b) => rankOf(a.id) - rankOf(b.id) || a.id - b.id)
      .map(({ peerEndpoint }) => peerEndpoint);
  }

  async relay(broker: Endpoint, subject: Subject, frame: Buffer, signal: AbortSignal): Promise<Relayed> {
    let connection: Connection | undefined;
    const abandon = (): void => connection?.close();
    signal.addEventListener('abort', abandon);
    try {
      connection = await this.take(broker);
      if (connection === undefined) return { ok: false, cause: 'this node is starting' };
      const response = signal.aborted
        ? undefined
        : await connection.request(Relay, 0, { ...subject, frame }, REQUEST_TIMEOUT_MS);
      this.giveBack(broker, connection);
      return response?.frame
        ? { ok: true, frame: response.frame }
        : { ok: false, cause: response?.errorMessage ?? 'it gave no answer' };
    } catch (error) {
      connection?.close();
      if (!isConnectionError(error)) throw error;
      return { ok: false, cause: error.message };
    } finally {
      signal.removeEventListener('abort', abandon);
    }
  }

  /** Under `dev` it is the process's own, which no fault reaches. A node's dials with its keys and its login. */
  private get network(): Network | undefined {
    const { faults, host } = this.site;
    return faults ? host.network : this.site.members()[0]?.node?.network;
  }

  private async take(broker: Endpoint): Promise<Connection | undefined> {
    const idle = this.idle.get(formatEndpoint(broker)) ?? [];
    for (let last = idle.pop(); last !== undefined; last = idle.pop())
      if (last.connection.isOpen) return last.connection;
    const { network } = this;
    const options = { clientId: 'console', connectTimeoutMs: CONNECT_TIMEOUT_MS };
    return network && Connection.open({ clock: this.site.host.clock, network }, broker, options);
  }

  private giveBack(broker: Endpoint, connection: Connection): void {
    const address = formatEndpoint(broker);
    const idle = this.idle.get(address) ?? [];
    idle.push({ connection, sinceMs: this.site.host.clock.monotonicMs() });
    if (idle.length > MAX_IDLE_PER_BROKER) idle.shift()?.connection.close();
    this.idle.set(address, idle);
  }

  private closeIdle(): void {
    const oldestMs = this.site.host.clock.monotonicMs() - IDLE_MS;
    for (const [address, idle] of this.idle) {
      while (idle[0] !== undefined && idle[0].sinceMs < oldestMs) idle.shift()?.connection.close();
      if (idle.length === 0) this.idle.delete(address);
    }
  }
}
