// Every address that a node gives out, or is given, is a proxy's. Who is calling is told in two ways:
// - Each node is configured with its own port for each voter, which carries Raft and the controller's requests.
// - A node advertises one address to all its peers. There, a follower or a bookie's caller is known by its first bytes.
import { type ClusterNode, freePort, type Settings } from '../support/index.ts';
import { cipherSuitesOf } from './caller.ts';
import { Link } from './link.ts';
import { Proxy } from './proxy.ts';
import { NODE_IDS } from './schedule.ts';

type Party = number | 'clients';

interface Ports {
  readonly forClients: number;
  readonly advertised: number;
  /** By the id of the node that calls. */
  readonly asVoter: ReadonlyMap<number, number>;
}

/** The links between three nodes and their clients, any of which can be cut. */
export class Network {
  /** The callers that could not be told. Their connections would have passed through partitions. */
  readonly strangers = new Set<string>();
  readonly #links = new Map<string, Link>();

  private constructor(
    private readonly portsById: ReadonlyMap<number, Ports>,
    private readonly secure: boolean,
  ) {}

  static async create(secure: boolean): Promise<Network> {
    const portsById = new Map<number, Ports>();
    for (const id of NODE_IDS) {
      const asVoter = new Map<number, number>();
      for (const callerId of NODE_IDS) asVoter.set(callerId, await freePort());
      portsById.set(id, { forClients: await freePort(), advertised: await freePort(), asVoter });
    }
    return new Network(portsById, secure);
  }

  get bootstrapServers(): string[] {
    return NODE_IDS.map((id) => `127.0.0.1:${this.#ports(id).forClients}`);
  }

  settingsOf(id: number): Settings {
    const { forClients, advertised } = this.#ports(id);
    const voters = NODE_IDS.map((voterId) => `${voterId}@127.0.0.1:${this.#ports(voterId).asVoter.get(id)}`);
    const listener = this.secure ? 'SASL_SSL' : 'PLAINTEXT';
    return {
      'advertised.listeners': `${listener}://127.0.0.1:${forClients},CONTROLLER://127.0.0.1:${advertised}`,
      'controller.quorum.voters': voters.join(','),
      ...(this.secure && {
        'inter.broker.listener.name': 'CONTROLLER',
        'ssl.cipher.suites': cipherSuitesOf(id),
      }),
    };
  }

  /** New proxies for one process of a node, not yet listening. */
  proxiesOf(node: ClusterNode): Proxy[] {
    const { id, controllerPort } = node;
    const port = this.secure ? node.portOf('SASL_SSL') : node.port;
    const { forClients, advertised, asVoter } = this.#ports(id);
    const from = (caller: Party) => ({ requests: this.link(caller, id), replies: this.link(id, caller) });
    return [
      new Proxy(forClients, port, () => from('clients')),
      new Proxy(advertised, controllerPort, (clientId) => from(this.#identify(clientId) ?? id)),
      ...[...asVoter].map(
        ([callerId, voterPort]) =>
          new Proxy(voterPort, controllerPort, (caller) => {
            // Here the port tells who calls, which shows whether the cipher suites do.
            if (this.secure && this.#identify(caller) !== callerId)
              this.strangers.add(`${caller}, from node ${callerId},`);
            return from(callerId);
          }),
      ),
    ];
  }

  link(from: Party, to: Party): Link {
    const name = `${from} ${to}`;
    if (!this.#links.has(name)) this.#links.set(name, new Link());
    return this.#links.get(name)!;
  }

  heal(fate: 'deliver' | 'reset'): void {
    for (const link of this.#links.values()) link.heal(fate);
  }

  #identify(clientId: string): number | undefined {
    const named = /^(?:broker|raft|node)-(\d+)$/.exec(clientId);
    if (named !== null) return Number(named[1]);
    // The controller's watch may pass: it carries nothing, and only a refusal ever acts on it.
    if (clientId !== 'watch') this.strangers.add(clientId);
    return undefined;
  }

  #ports(id: number): Ports {
    return this.portsById.get(id)!;
  }
}
