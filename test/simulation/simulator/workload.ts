// The clients of a run, and the history that they leave.
import { type Host, sleep } from '@lograft/host';
import type { ClusterNode } from '../cluster-node.ts';
import type { Cluster } from '../cluster.ts';
import type { History, Read, Send, Transaction } from '../history.ts';
import { RawClient } from '../raw-client.ts';
import { Dice } from './dice.ts';
import type { Observer } from './observer.ts';
import type { PartitionRecord } from './partition-record.ts';
import type { Plan } from './plan.ts';
import { type Delivery, formatValue } from './values.ts';

export class Workload {
  readonly sends: Send[] = [];
  readonly reads: Read[] = [];
  readonly transactions: Transaction[] = [];
  readonly cluster: Cluster;
  /** Tells the clients to finish what they have begun. */
  isOver = false;
  private readonly busy = new Set<string>();

  constructor(
    readonly plan: Plan,
    readonly observer: Observer,
  ) {
    this.cluster = observer.cluster;
  }

  /** Those of the clients' topics that are never deleted. */
  get partitions(): PartitionRecord[] {
    return this.observer.partitions.filter(
      ({ topic, isInternal }) => !isInternal && topic !== this.plan.scratchTopic?.name,
    );
  }

  get history(): History {
    const { sends, reads, transactions, plan } = this;
    if (plan.transactions === undefined) return { sends, reads };
    const inputs = this.partitions.filter(({ topic }) => topic === plan.transactions?.pipeline?.input);
    return { sends, reads, transactions, inputPartitions: inputs.map(({ name }) => name) };
  }

  get isolationLevel() {
    return this.plan.transactions === undefined ? 'read_uncommitted' : 'read_committed';
  }

  /** The names of the clients that have not finished. */
  get unfinished(): string[] {
    return [...this.busy];
  }

  /** Runs a client on a machine of its own. */
  launch(name: string, client: (actor: Actor) => Promise<void>): void {
    const host = this.cluster.world.machine(name).start();
    this.busy.add(name);
    client(new Actor(name, host, this)).then(() => this.busy.delete(name), host.fail);
  }
}

export class Actor {
  readonly dice: Dice;
  readonly raw: RawClient;
  private sentCount = 0;

  constructor(
    readonly name: string,
    readonly host: Host,
    readonly workload: Workload,
  ) {
    this.dice = new Dice(workload.cluster.world.random, name);
    this.raw = new RawClient(host);
  }

  get clientOptions() {
    return {
      bootstrapServers: this.workload.cluster.bootstrapServers,
      bootstrapTimeoutMs: 600_000,
      timeoutMs: 600_000,
      requestTimeoutMs: this.dice.pick([300, 1000, 3000]),
    };
  }

  pause(longestMs: number): Promise<void> {
    return sleep(this.host.clock, this.dice.between(1, longestMs));
  }

  /** The newest leader, or any replica while there is none. */
  leaderOf(partition: PartitionRecord): ClusterNode {
    const { leader } = partition.state;
    return leader < 0 ? this.anyReplicaOf(partition) : this.workload.cluster.node(leader);
  }

  /** Any broker may have owned a ledger partition. */
  anyReplicaOf({ state, isLedger }: PartitionRecord): ClusterNode {
    const { cluster } = this.workload;
    return isLedger ? this.dice.pick(cluster.brokers) : cluster.node(this.dice.pick(state.replicas));
  }

  /** Enters a new record in the history, with its outcome unknown. */
  newSend(
    { name, topic }: PartitionRecord,
    delivery: Delivery,
    {
      mayBeLost = false,
      ...origin
    }: Partial<Pick<Send, 'mayBeLost' | 'producer' | 'transaction' | 'input'>> = {},
  ): Send {
    // A few are large enough to be torn across sectors.
    const paddingBytes = this.dice.oneIn(30) ? this.dice.between(300, 1500) : 0;
    const key = topic === this.workload.plan.cleanedTopic?.name ? this.drawKey() : '';
    const value = key + formatValue(delivery, this.name, ++this.sentCount, paddingBytes);
    const mayRepeat = delivery === 'retried';
    const send: Send = {
      partition: name,
      producer: this.name,
      value,
      outcome: 'unknown',
      mayBeLost,
      mayRepeat,
      ...origin,
    };
    this.workload.sends.push(send);
    return send;
  }

  /** Enters it in the history, as aborted until its commit is asked for. */
  newTransaction(): Transaction {
    const { transactions } = this.workload;
    const transaction: Transaction = {
      name: `transaction ${transactions.length} of ${this.name}`,
      outcome: 'aborted',
    };
    transactions.push(transaction);
    return transaction;
  }

  acknowledge(send: Send, offset: number): void {
    send.outcome = 'ok';
    send.offset = offset;
    this.workload.observer.tell('onAcknowledgement', send);
  }

  /** `consumer` names one pass over the partition. */
  noteRead(read: Read): void {
    this.workload.reads.push(read);
    this.workload.observer.tell('onRead', read);
  }

  /** A few keys are written all the time. The rest are rare, so that a tombstone is often the last word on one. */
  private drawKey(): string {
    const { dice } = this;
    return `k${dice.between(0, dice.pick([2, 40]))}${dice.oneIn(3) ? '!' : '='}`;
  }
}
