import {
  type Accept,
  type Endpoint,
  every,
  formatEndpoint,
  guardAgainstFlood,
  type Handshake,
  type Host,
  invariant,
  type Listener,
  type ListenTls,
  NetworkError,
  OperatorError,
  type Socket,
  type Timer,
} from '@lograft/host';
import { ANONYMOUS, quote } from '@lograft/metadata';
import type { Account, Api, BufferPool, Caller } from '@lograft/protocol';
import type { Gate } from '../access/gate.ts';
import { relayHandler } from '../console/relay.ts';
import { Admission, Entrance } from './admission.ts';
import { ConnectionQuota } from './connection-quota.ts';
import { Dispatcher, type DispatcherOptions } from './dispatcher.ts';
import type { Handler } from './handler.ts';
import { RequestBudget } from './request-budget.ts';
import { RequestStats } from './request-stats.ts';
import { Accounts } from './sasl/accounts.ts';
import { judgePassword, type PasswordClaim, type PasswordVerdict } from './sasl/password-check.ts';
import type { SaslConfig } from './sasl/realm.ts';
import {
  type ConnectionLimits,
  type ListenerContext,
  logClosing,
  ServerConnection,
} from './server-connection.ts';

const MAX_TICK_MS = 1000;
const LOG_RATE = { burst: 20, windowMs: 10_000 };

export interface SecuredListener extends ListenTls {
  /** Of a client's certificate. Undefined if no rule maps it. */
  principalOf(subject: string): string | undefined;
}

interface ListenerConfig {
  readonly name: string;
  readonly bind: Endpoint;
  readonly protocol: string;
  readonly isController: boolean;
  readonly authenticates?: boolean;
  readonly sasl?: SaslConfig | undefined;
  /** Its own limit, beside the node's. */
  readonly maxConnections?: number | undefined;
}

interface ServerConfig extends ConnectionLimits {
  readonly listeners: readonly ListenerConfig[];
  readonly peerListenerName: string;
  /** By these the nodes know each other, whatever the metadata says. */
  readonly nodeLogins?: readonly Account[];
  readonly maxConnections: number;
  readonly maxConnectionsPerAddress: number;
  readonly maxConnectionsOfAddress: ReadonlyMap<string, number>;
  readonly maxQueuedRequestBytes: number;
  readonly maxRequestElements: number;
}

/** A listener as it runs. */
interface Door {
  readonly context: ListenerContext;
  readonly entrance: Entrance;
  readonly mustAuthenticate: boolean;
  readonly tls: SecuredListener | undefined;
}

/** A node's listeners and their connections. */
export class Server {
  /** By the API's name. */
  readonly requestStats = new Map<string, RequestStats>();
  private readonly listeners: Listener[] = [];
  private readonly connections = new Set<ServerConnection>();
  private readonly handshaking = new Set<Socket>();
  private readonly entrances: Entrance[] = [];
  private readonly log: ReturnType<typeof guardAgainstFlood>;
  private accounts: Accounts | undefined;
  private ticker: Timer | undefined;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'random' | 'work' | 'network' | 'logger' | 'fail'>,
    private readonly config: ServerConfig,
    private readonly pool: BufferPool,
    private readonly tlsByListener: ReadonlyMap<string, SecuredListener> = new Map(),
  ) {
    this.log = guardAgainstFlood(host, LOG_RATE);
  }

  async listen(
    handlers: readonly Handler[],
    whenServing: DispatcherOptions['whenServing'],
    gate: Gate,
  ): Promise<void> {
    const { host, config, pool } = this;
    // Clients can use up neither the memory nor the connections that nodes need between them.
    const clientBudget = new RequestBudget(config.maxQueuedRequestBytes);
    const peerBudget = new RequestBudget(config.maxQueuedRequestBytes);
    const inAll = ConnectionQuota.total(config.maxConnections, 'the node', 'max.connections');
    const perAddress = ConnectionQuota.perAddress(
      config.maxConnectionsPerAddress,
      config.maxConnectionsOfAddress,
    );
    for (const listener of config.listeners) {
      const { name, isController, sasl } = listener;
      const audience = {
        servesClients: !isController,
        servesPeers: isController || name === config.peerListenerName,
      };
      const dispatcher = new Dispatcher(handlers, audience, {
        clock: host.clock,
        statsOf: (api) => this.statsOf(api),
        maxRequestElements: config.maxRequestElements,
        whenServing,
        gate,
        authenticates: listener.authenticates === true,
      });
      const realm = sasl && { host, config: sasl, accounts: this.accountsOf(gate), ...audience, whenServing };
      const context = {
        host,
        name,
        limits: config,
        pool,
        dispatcher,
        realm,
        peerBudget,
        clientBudget,
        isController,
        warn: this.log.warn,
      };
      const own = ConnectionQuota.total(
        listener.maxConnections ?? Infinity,
        `the listener ${name}`,
        'its max.connections',
      );
      const entrance = isController
        ? new Entrance([], [own], audience.servesPeers)
        : new Entrance([perAddress], [inAll, own], audience.servesPeers);
      this.entrances.push(entrance);
      const mustAuthenticate = listener.protocol !== 'PLAINTEXT';
      const door = { context, entrance, mustAuthenticate, tls: this.tlsByListener.get(name) };
      await this.bind(listener, (socket, handshake) => this.accept(door, socket, handshake), door.tls);
    }
    const tickMs = Math.min(MAX_TICK_MS, config.partialFrameTimeoutMs / 2, config.connectionsMaxIdleMs / 2);
    this.ticker = every(host.clock, tickMs, () => {
      for (const connection of this.connections) connection.onTick(tickMs);
      for (const entrance of this.entrances) entrance.onTick(tickMs);
    });
  }

  /** Mounts `Relay`, inside which `handlers` serve the users of other nodes' consoles, and of this one's. */
  relay(handlers: () => Handler[], whenServing: DispatcherOptions['whenServing'], gate: Gate): Handler {
    const { host, config } = this;
    const options = {
      clock: host.clock,
      statsOf: (api: Api) => this.statsOf(api),
      maxRequestElements: config.maxRequestElements,
      whenServing,
      gate,
      authenticates: true,
    };
    let dispatcher: Dispatcher | undefined;
    // Whoever a controller's listener takes for a node can already forward changes in any name.
    const mayVouch = (caller: Caller): boolean =>
      !gate.parts.authorizer.isOn ||
      gate.isNode(caller) ||
      config.listeners.some(({ name, isController }) => isController && name === caller.listenerName);
    return relayHandler(
      () => (dispatcher ??= new Dispatcher(handlers(), { servesClients: true, servesPeers: false }, options)),
      mayVouch,
    );
  }

  connectionCount(listenerName: string): number {
    let count = 0;
    for (const connection of this.connections) if (connection.listenerName === listenerName) count++;
    return count;
  }

  /** Closes the connections of users that have been deleted. */
  onMetadataChange(): void {
    this.accounts?.onMetadataChange();
  }

  /** For a listener of another protocol, once the node has joined its cluster. */
  judgePassword(gate: Gate, config: SaslConfig, claim: PasswordClaim): Promise<PasswordVerdict> {
    const audience = { servesClients: true, servesPeers: false, whenServing: () => undefined };
    return judgePassword({ host: this.host, config, accounts: this.accountsOf(gate), ...audience }, claim);
  }

  close(): void {
    this.ticker?.cancel();
    for (const listener of this.listeners.splice(0)) listener.close();
    for (const connection of this.connections) connection.close();
    for (const socket of this.handshaking) socket.close();
    this.handshaking.clear();
    this.accounts?.close();
    this.log.close();
  }

  private statsOf({ name }: Api): RequestStats {
    const stats = this.requestStats.get(name) ?? new RequestStats();
    this.requestStats.set(name, stats);
    return stats;
  }

  private accountsOf({ parts }: Gate): Accounts {
    return (this.accounts ??= new Accounts(this.host, parts.image.users, this.config.nodeLogins ?? []));
  }

  private async bind(
    { name, bind }: ListenerConfig,
    accept: Accept,
    tls: ListenTls | undefined,
  ): Promise<void> {
    try {
      this.listeners.push(await this.host.network.listen(bind, accept, tls));
    } catch (error) {
      if (!(error instanceof NetworkError)) throw error;
      const cause = error.code === 'address-in-use' ? `port ${bind.port} is already in use` : error.message;
      throw new OperatorError(`The ${name} listener cannot use ${formatEndpoint(bind)}: ${cause}.`);
    }
  }

  private accept(
    { context, entrance, mustAuthenticate, tls }: Door,
    socket: Socket,
    handshake?: Handshake,
  ): void {
    let connection: ServerConnection | undefined;
    const admission = new Admission(entrance, socket.peer.host, (cause) => {
      if (connection !== undefined) return connection.reject(cause);
      this.handshaking.delete(socket);
      logClosing(context, socket.peer, cause);
      socket.close();
    });
    const serve = (principal: string): void => {
      const served = (connection = new ServerConnection(context, socket, admission, principal));
      this.connections.add(served);
      served.onClose(() => {
        this.connections.delete(served);
        admission.release();
      });
      if (context.realm === undefined) admission.onAuthenticated();
    };
    if (!admission.arrive({ mustAuthenticate })) return;
    if (tls === undefined) return serve(ANONYMOUS);

    invariant(handshake !== undefined, 'the network gives a handshake with each socket of a TLS listener');
    this.handshaking.add(socket);
    const onSecured = (subject: string | undefined): void => {
      if (!this.handshaking.delete(socket)) return;
      // As in Kafka, under SASL a certificate only opens the door, and the login gives the name.
      const principal = subject === undefined || context.realm ? ANONYMOUS : tls.principalOf(subject);
      if (principal !== undefined) serve(principal);
      else
        admission.turnAway(
          `ssl.principal.mapping.rules gives no name to its certificate, ${quote(subject ?? '')}`,
        );
    };
    const onFailed = ({ code, message }: NetworkError): void => {
      if (!this.handshaking.delete(socket)) return;
      // One that merely hangs up is most often a health check.
      if (code === 'tls') admission.turnAway(`its TLS handshake failed: ${message}`);
      else admission.release();
    };
    handshake.then(onSecured, onFailed).catch(this.host.fail);
  }
}
