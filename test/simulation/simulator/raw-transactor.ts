// A transactional producer made of raw requests, which does what a network and a crash can make any producer do:
// its writes and its EndTxn arrive late, it falls silent, and it goes on after it has been replaced.
import { TRANSACTIONS_TOPIC } from '@lograft/coordinator';
import { sleep } from '@lograft/host';
import type { ErrorName } from '@lograft/protocol';
import type { ClusterNode } from '../cluster-node.ts';
import type { Transaction } from '../history.ts';
import { RawClient } from '../raw-client.ts';
import { TransactionalEpoch, type TransactionProtocol } from '../raw-transactions.ts';
import type { Actor } from './workload.ts';

const MAX_ATTEMPTS = 8;
const RETRIABLE: readonly ErrorName[] = [
  'CONCURRENT_TRANSACTIONS',
  'COORDINATOR_LOAD_IN_PROGRESS',
  'COORDINATOR_NOT_AVAILABLE',
  'NETWORK_EXCEPTION',
  'NOT_COORDINATOR',
  'NOT_ENOUGH_REPLICAS',
  'NOT_LEADER_OR_FOLLOWER',
  'REQUEST_TIMED_OUT',
];
const ENDINGS = [
  'commit',
  'commit',
  'commit',
  'commit',
  'abort',
  'abort',
  'abort early',
  'abort early',
  'be replaced',
] as const;

type Write = (client: RawClient) => Promise<ErrorName>;

function transactionCoordinatorOf(actor: Actor): ClusterNode {
  return actor.leaderOf(
    actor.workload.observer.partitions.find(({ topic }) => topic === TRANSACTIONS_TOPIC)!,
  );
}

export class RawTransactor {
  /** Its own connections, so that what it sends can be overtaken. */
  private readonly straggler: RawClient;
  private readonly stragglers: Promise<void>[] = [];
  /** A request of this epoch may yet arrive. In the older protocol it would join the next transaction. */
  private isEpochSpent = false;
  private idCount = 0;

  constructor(
    private readonly actor: Actor,
    private readonly protocol: TransactionProtocol,
    private readonly transactionTimeoutMs: number,
  ) {
    this.straggler = new RawClient(actor.host);
  }

  async run(): Promise<void> {
    const { actor } = this;
    let epoch: TransactionalEpoch | undefined;
    while (!actor.workload.isOver) {
      epoch ??= await this.takeOver();
      epoch &&= await this.transact(epoch, actor.newTransaction());
      if (this.isEpochSpent && this.protocol === 'older') epoch = undefined;
      await actor.pause(actor.dice.pick([5, 400]));
    }
    await Promise.all(this.stragglers);
  }

  private get coordinator(): ClusterNode {
    return transactionCoordinatorOf(this.actor);
  }

  private async takeOver(): Promise<TransactionalEpoch | undefined> {
    const { actor, protocol, transactionTimeoutMs } = this;
    while (!actor.workload.isOver) {
      const options = { protocol, transactionalId: `${actor.name}.${this.idCount}`, transactionTimeoutMs };
      const epoch = await TransactionalEpoch.take(actor.raw, this.coordinator, options);
      this.isEpochSpent = false;
      if (epoch !== undefined) return epoch;
      await actor.pause(150);
    }
    return undefined;
  }

  /** Gives the epoch for the next transaction, unless the id must be taken anew. */
  private async transact(
    epoch: TransactionalEpoch,
    transaction: Transaction,
  ): Promise<TransactionalEpoch | undefined> {
    const { dice, raw, host, workload } = this.actor;
    const ending = dice.pick(ENDINGS);
    // Only the first write to a partition is checked with the coordinator.
    if (ending === 'abort early' && dice.oneIn(2)) return this.abortEarly(epoch, transaction);
    for (let count = dice.between(1, 3); count > 0; count--) {
      const write = await this.prepareWrite(epoch, transaction);
      if (write === undefined || (await this.retry(() => write(raw))) !== 'NONE') return undefined;
      if (dice.oneIn(4)) await this.actor.pause(200);
    }
    if (dice.oneIn(4)) await this.readOwnWrites(transaction);
    if (workload.isOver) return undefined;
    if (dice.oneIn(20)) {
      await sleep(host.clock, this.transactionTimeoutMs + 500);
      workload.observer.tell('onLateRequest', 'EndTxn', (await this.end(epoch, transaction, 'commit')).error);
      return undefined;
    }

    if (ending === 'be replaced') return this.beReplaced(epoch, transaction);
    if (ending === 'abort early') return this.abortEarly(epoch, transaction);
    const { next } = await this.end(epoch, transaction, ending);
    if (dice.oneIn(8))
      this.straggle('EndTxn', async () => (await epoch.end(this.straggler, this.coordinator, ending)).error);
    return next;
  }

  /** With a write still on its way. */
  private async abortEarly(epoch: TransactionalEpoch, transaction: Transaction) {
    const late = await this.prepareWrite(epoch, transaction);
    if (late === undefined) return undefined;
    this.straggle('Produce', () => late(this.straggler));
    await this.actor.pause(10);
    const { next } = await this.end(epoch, transaction, 'abort');
    if (this.actor.dice.oneIn(3)) return next;
    // The id's next marker would end a transaction that the late write has left hanging, and so hide it.
    this.idCount += 1;
    return undefined;
  }

  /** The old epoch writes once more, and asks to commit, while the new one is at work. */
  private async beReplaced(epoch: TransactionalEpoch, transaction: Transaction) {
    const late = await this.prepareWrite(epoch, transaction);
    const successor = await this.takeOver();
    if (successor === undefined) return undefined;
    if (late !== undefined) this.straggle('Produce', () => late(this.straggler));
    this.straggle('EndTxn', async () => {
      const { error } = await epoch.end(this.straggler, this.coordinator, 'commit');
      if (error === 'NONE') transaction.outcome = 'committed';
      return error;
    });
    this.isEpochSpent = false;
    return successor;
  }

  private async end(epoch: TransactionalEpoch, transaction: Transaction, outcome: 'commit' | 'abort') {
    let next: TransactionalEpoch | undefined;
    if (outcome === 'commit') transaction.outcome = 'unknown';
    const error = await this.retry(async () => {
      const answer = await epoch.end(this.actor.raw, this.coordinator, outcome);
      next = answer.next;
      this.isEpochSpent ||= answer.error === 'NETWORK_EXCEPTION';
      return answer.error;
    });
    if (outcome === 'commit' && error === 'NONE') transaction.outcome = 'committed';
    return { error, next };
  }

  /** Undefined if the partition could not be added. */
  private async prepareWrite(
    epoch: TransactionalEpoch,
    transaction: Transaction,
  ): Promise<Write | undefined> {
    const { actor } = this;
    const partition = actor.dice.pick(actor.workload.partitions);
    const { topic, state } = partition;
    if ((await this.retry(() => epoch.add(actor.raw, this.coordinator, topic, state.index))) !== 'NONE')
      return undefined;
    // Each transactional id is a producer of its own, with no order against the ids that it replaces.
    const origin = { producer: epoch.producer.transactionalId, transaction: transaction.name };
    const send = actor.newSend(partition, 'idempotent', origin);
    const options = { ...epoch.nextBatch(topic, state.index), timeoutMs: 500 };
    return async (client) => {
      const { error, offset } = await client.produce(actor.leaderOf(partition), topic, [send.value], options);
      if (error === 'NONE') actor.acknowledge(send, offset);
      return error;
    };
  }

  /** It must find none of them. */
  private async readOwnWrites({ name: transaction }: Transaction): Promise<void> {
    const { actor } = this;
    const { partition: name, offset = 0 } = actor.workload.sends.findLast(
      (send) => send.transaction === transaction,
    )!;
    const partition = actor.workload.partitions.find((each) => each.name === name)!;
    const options = {
      partition: partition.state.index,
      offset: Math.max(0, offset - 5),
      isolationLevel: 'read_committed',
    } as const;
    const { records } = await actor.raw.fetch(actor.leaderOf(partition), partition.topic, options);
    for (const record of records)
      actor.noteRead({ partition: name, consumer: transaction, transaction, ...record });
  }

  /** Sends a request at about the same time as the next, or long after it. */
  private straggle(api: 'Produce' | 'EndTxn', send: () => Promise<ErrorName>): void {
    const { dice, host, workload } = this.actor;
    this.isEpochSpent = true;
    const sent = sleep(host.clock, dice.between(0, dice.pick([2, 10, 500]))).then(send);
    this.stragglers.push(sent.then((error) => workload.observer.tell('onLateRequest', api, error)));
  }

  private async retry(attempt: () => Promise<ErrorName>): Promise<ErrorName> {
    for (let count = 1; ; count++) {
      const error = await attempt();
      if (count === MAX_ATTEMPTS || !RETRIABLE.includes(error)) return error;
      await this.actor.pause(20 * 2 ** Math.min(count, 5));
    }
  }
}
