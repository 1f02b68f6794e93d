import {
  type Endpoint,
  every,
  formatEndpoint,
  type Host,
  type Listener,
  NetworkError,
  OperatorError,
  type Socket,
  type Timer,
} from '@lograft/host';
import type { BufferPool } from '@lograft/protocol';
import type { Gate } from '../access/gate.ts';
import { type Audience, Dispatcher, type DispatcherOptions } from './dispatcher.ts';
import type { Handler } from './handler.ts';
import { RequestBudget } from './request-budget.ts';
import { type ConnectionLimits, type ListenerContext, ServerConnection } from './server-connection.ts';

const MAX_TICK_MS = 1000;
/** Room past `max.connections` for other nodes, on a listener that they share with clients. */
const PEER_CONNECTION_RESERVE = 256;

interface ListenerConfig {
  readonly name: string;
  readonly bind: Endpoint;
  readonly isController: boolean;
  readonly authenticates?: boolean;
}

interface ServerConfig extends ConnectionLimits {
  readonly listeners: readonly ListenerConfig[];
  readonly peerListenerName: string;
  readonly maxConnections: number;
  readonly maxQueuedRequestBytes: number;
  readonly maxRequestElements: number;
}

/** A node's listeners and their connections. */
export class Server {
  private readonly listeners: Listener[] = [];
  private readonly connections = new Set<ServerConnection>();
  /** Those that count towards `max.connections`. */
  private readonly clientConnections = new Set<ServerConnection>();
  private ticker: Timer | undefined;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'network' | 'logger' | 'fail'>,
    private readonly config: ServerConfig,
    private readonly pool: BufferPool,
  ) {}

  async listen(
    handlers: readonly Handler[],
    whenServing: DispatcherOptions['whenServing'],
    gate: Gate,
  ): Promise<void> {
    const { host, config, pool } = this;
    // Clients can use up neither the memory nor the connections that nodes need between them.
    const clientBudget = new RequestBudget(config.maxQueuedRequestBytes);
    const peerBudget = new RequestBudget(config.maxQueuedRequestBytes);
    for (const listener of config.listeners) {
      const { name, isController } = listener;
      const audience = {
        servesClients: !isController,
        servesPeers: isController || name === config.peerListenerName,
      };
      const dispatcher = new Dispatcher(handlers, audience, {
        maxRequestElements: config.maxRequestElements,
        whenServing,
        gate,
        authenticates: listener.authenticates === true,
      });
      const context = {
        host,
        name,
        limits: config,
        pool,
        dispatcher,
        peerBudget,
        budget: isController ? peerBudget : clientBudget,
        onPeer: (connection: ServerConnection) => void this.clientConnections.delete(connection),
      };
      await this.bind(listener, (socket) => this.accept(context, socket, audience));
    }
    const tickMs = Math.min(MAX_TICK_MS, config.partialFrameTimeoutMs / 2, config.connectionsMaxIdleMs / 2);
    this.ticker = every(host.clock, tickMs, () => {
      for (const connection of this.connections) connection.onTick(tickMs);
    });
  }

  close(): void {
    this.ticker?.cancel();
    for (const listener of this.listeners.splice(0)) listener.close();
    for (const connection of this.connections) connection.close();
  }

  private async bind({ name, bind }: ListenerConfig, accept: (socket: Socket) => void): Promise<void> {
    try {
      this.listeners.push(await this.host.network.listen(bind, accept));
    } catch (error) {
      if (!(error instanceof NetworkError)) throw error;
      const cause = error.code === 'address-in-use' ? `port ${bind.port} is already in use` : error.message;
      throw new OperatorError(`The ${name} listener cannot use ${formatEndpoint(bind)}: ${cause}.`);
    }
  }

  private accept(context: ListenerContext, socket: Socket, { servesClients, servesPeers }: Audience): void {
    const { maxConnections } = this.config;
    const excess = servesClients ? this.clientConnections.size + 1 - maxConnections : 0;
    const refusal = excess > 0 ? `the node already has max.connections (${maxConnections})` : undefined;
    const connection = new ServerConnection(context, socket, refusal);
    if (refusal !== undefined && excess > (servesPeers ? PEER_CONNECTION_RESERVE : 0))
      return connection.reject(refusal);
    this.connections.add(connection);
    if (servesClients) this.clientConnections.add(connection);
    connection.onClose(() => {
      this.connections.delete(connection);
      this.clientConnections.delete(connection);
    });
  }
}
