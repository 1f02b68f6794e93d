// Every address that a node gives out, or is given, is a proxy's. Who is calling is told in two ways:
// - Each node is configured with its own port for each other voter, which carries Raft and the controller's requests.
// - The port that a node is given for itself is the one that it advertises to all its peers. There, whoever fetches,
//   calls a bookie or sends a transaction's markers is known by its first bytes.
import { type ClusterNode, freePort, type Settings } from '../support/index.ts';
import { cipherSuitesOf } from './caller.ts';
import { Link } from './link.ts';
import { Proxy } from './proxy.ts';
import { NODE_IDS } from './schedule.ts';

type Party = number | 'clients';

interface Ports {
  readonly forClients: number;
  /** By the id of the node that calls. */
  readonly asVoter: ReadonlyMap<number, number>;
}

/** The links between three nodes and their clients, any of which can be cut. */
export class Network {
  /** The calls whose caller could not be told. Their connections would have passed through partitions. */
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
      portsById.set(id, { forClients: await freePort(), asVoter });
    }
    return new Network(portsById, secure);
  }

  get bootstrapServers(): string[] {
    return NODE_IDS.map((id) => `127.0.0.1:${this.#ports(id).forClients}`);
  }

  settingsOf(id: number): Settings {
    const { forClients } = this.#ports(id);
    const voters = NODE_IDS.map((voterId) => `${voterId}@127.0.0.1:${this.#ports(voterId).asVoter.get(id)}`);
    const listener = this.secure ? 'SASL_SSL' : 'PLAINTEXT';
    return {
      'advertised.listeners': `${listener}://127.0.0.1:${forClients}`,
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
    const { forClients, asVoter } = this.#ports(id);
    const from = (caller: Party) => ({ requests: this.link(caller, id), replies: this.link(id, caller) });
    return [
      new Proxy(forClients, port, () => from('clients')),
      ...[...asVoter].map(
        ([givenTo, voterPort]) =>
          new Proxy(voterPort, controllerPort, (caller) => from(this.#identify(caller, givenTo, id))),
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

  /** Who calls node `id` at the port that node `givenTo` was configured with. */
  #identify(caller: string, givenTo: number, id: number): number {
    // A node's channel to the controller uses only ports that it was given. The controller's watch may pass a cut:
    // it carries nothing, and only a refusal ever acts on it.
    if (caller === 'node' || caller === 'watch') return givenTo;
    const callerId = Number(/^(?:broker|raft|node)-(\d+)$/.exec(caller)?.[1]);
    // A node that looks for the leader also asks at the address that a peer has for it.
    if (this.portsById.has(callerId)) return callerId;
    this.strangers.add(`"${caller}" called node ${id} at the port meant for node ${givenTo}.`);
    return givenTo;
  }

  #ports(id: number): Ports {
    return this.portsById.get(id)!;
  }
}
