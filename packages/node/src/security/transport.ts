import type { SecuredListener } from '@lograft/broker';
import { type Endpoint, formatEndpoint, type Host } from '@lograft/host';
import {
  type DialConfig,
  isLoopback,
  type NodeConfig,
  principalOf,
  type TlsConfig,
} from '../settings/index.ts';
import { Dialler } from './dialler.ts';
import { TlsFiles } from './tls-files.ts';

/** The security of a node's connections, in and out. Raft, replication and the rest know nothing of it. */
export class Transport {
  private readonly toControllers: Dialler;
  private readonly toOthers: Dialler;

  /** Rejects with an `OperatorError` if a key or certificate cannot be used. */
  static async open(host: Host, config: NodeConfig): Promise<Transport> {
    const { controller, interBroker } = config.dialling;
    const tlsByListener = new Map<string, TlsConfig | undefined>([
      ...config.listeners.map(({ name, tls }) => [name, tls] as const),
      ...[controller, interBroker].map(({ listenerName, tls }) => [listenerName, tls] as const),
    ]);
    const files = new Map<string, TlsFiles>();
    for (const [name, tls] of tlsByListener) if (tls) files.set(name, await TlsFiles.open(host, name, tls));
    return new Transport(host, config, files);
  }

  private constructor(
    private readonly host: Host,
    private readonly config: NodeConfig,
    readonly filesByListener: ReadonlyMap<string, TlsFiles>,
  ) {
    const { controller, interBroker } = config.dialling;
    const dialler = (dial: DialConfig): Dialler =>
      new Dialler(host, dial, filesByListener.get(dial.listenerName));
    this.toControllers = dialler(controller);
    this.toOthers = dialler(interBroker);
  }

  /** By name, those that use TLS. */
  get securedListeners(): Map<string, SecuredListener> {
    return new Map(
      [...this.filesByListener].map(([name, files]) => [
        name,
        {
          clientAuth: files.config.clientAuth,
          current: () => files.options,
          principalOf: (subject) => principalOf(files.config.principalRules, subject),
        },
      ]),
    );
  }

  get hasOwnPrincipal(): boolean {
    return (this.toControllers.principal ?? this.toOthers.principal) !== undefined;
  }

  /** Whether this node goes by the principal when it dials another. It follows a reloaded certificate. */
  isOwnPrincipal(principal: string): boolean {
    return this.toControllers.principal === principal || this.toOthers.principal === principal;
  }

  /** The host, but dialling as other nodes require. `isController` is asked of addresses that no setting lists. */
  dialling(isController: (address: string) => boolean): Host {
    const { host, config, toControllers, toOthers } = this;
    const listed: Endpoint[] = [...config.voters.map(({ endpoint }) => endpoint), ...config.bootstrapServers];
    const addresses = new Set(listed.map(formatEndpoint));
    return {
      ...host,
      network: {
        listen: (...all) => host.network.listen(...all),
        connect(endpoint, timeoutMs) {
          const address = formatEndpoint(endpoint);
          const dialler = addresses.has(address) || isController(address) ? toControllers : toOthers;
          return dialler.connect(endpoint, timeoutMs);
        },
      },
    };
  }

  /** Says at start what an operator could otherwise take to be closed. */
  warnOfOpenDoors(): void {
    const { listeners, peerListenerName } = this.config;
    for (const { name, protocol, bind, tls, isController, authenticates, ignoresClientAuth } of listeners) {
      if (ignoresClientAuth) {
        const remedy = tls ? `heeds only listener.name.${name.toLowerCase()}.ssl.client.auth` : 'has no TLS';
        this.host.logger.warn(
          { listener: name },
          `The listener ${name} asks for no certificates, whatever ssl.client.auth says: it is ${protocol}, which ${remedy}.`,
        );
      }
      const isOpen = protocol === 'PLAINTEXT' || (protocol === 'SSL' && tls?.clientAuth !== 'required');
      if (!isOpen || isLoopback(bind.host)) continue;
      const servesPeers = isController || name === peerListenerName;
      const reach =
        servesPeers && !authenticates ? 'pose as a node of this cluster' : 'connect as User:ANONYMOUS';
      this.host.logger.warn(
        { listener: name },
        `The listener ${name} is open beyond loopback with no authentication: whoever reaches port ${bind.port} can ${reach}. ` +
          'Make it SASL_SSL, or SSL with ssl.client.auth=required.',
      );
    }
  }

  close(): void {
    for (const files of this.filesByListener.values()) files.close();
  }
}
