// Our own client, in transactions.
import { ClientError, type ConsumedBatch, Consumer, Producer } from '@lograft/client';
import type { Transaction } from '../history.ts';
import { recordOf } from '../stored-log.ts';
import { GROUP_ID } from './group-plan.ts';
import type { PartitionRecord } from './partition-record.ts';
import type { TransactionPlan } from './transaction-plan.ts';
import type { Actor } from './workload.ts';

class ChangeOfMind extends Error {}

interface Output {
  readonly partition: PartitionRecord;
  readonly input?: string;
}

/** One producer, for as long as it lasts. */
class Transactor {
  readonly producer: Producer;

  constructor(
    private readonly actor: Actor,
    { protocol, transactionTimeoutMs }: TransactionPlan,
    transactionalId: string,
  ) {
    const options = { ...actor.clientOptions, transactionalId, transactionTimeoutMs, batchBytes: 200 };
    this.producer = new Producer(actor.host, options);
    // As it would be told by an older cluster.
    if (protocol === 'older') this.producer['transactions']!['id']['coordinator'].featureLevel = () => 0;
  }

  /** False once the producer has closed itself. */
  async transact(
    transaction: Transaction,
    outputs: readonly Output[],
    from?: Parameters<Producer['transaction']>[1],
  ): Promise<boolean> {
    const { actor } = this;
    try {
      await this.producer.transaction(async (tx) => {
        for (const { partition, ...origin } of outputs) {
          const send = actor.newSend(partition, 'idempotent', { transaction: transaction.name, ...origin });
          tx.send({ topic: partition.topic, partition: partition.state.index, ...recordOf(send.value) }).then(
            ({ offset }) => actor.acknowledge(send, offset),
            (error: unknown) => error instanceof ClientError || actor.host.fail(error),
          );
        }
        if (actor.dice.oneIn(3)) await actor.pause(100);
        if (!actor.workload.isOver && actor.dice.oneIn(6)) throw new ChangeOfMind();
        transaction.outcome = 'unknown';
      }, from);
      transaction.outcome = 'committed';
      return true;
    } catch (error) {
      if (error instanceof ChangeOfMind) return true;
      if (!(error instanceof ClientError)) throw error;
      if (error.code === 'TRANSACTION_IN_DOUBT') return false;
      transaction.outcome = 'aborted';
      if (error.code !== 'TRANSACTION_ABORTED' && error.code !== 'PRODUCER_FENCED') throw error;
      return error.code === 'TRANSACTION_ABORTED';
    }
  }
}

/** Writes to a few partitions at a time, and takes its id again whenever it has lost it. */
export async function transactWithClient(actor: Actor, plan: TransactionPlan): Promise<void> {
  const { dice, workload } = actor;
  while (!workload.isOver) {
    const transactor = new Transactor(actor, plan, actor.name);
    for (let isOpen = true; isOpen && !workload.isOver; await actor.pause(500)) {
      const outputs = Array.from({ length: dice.between(1, 5) }, () => ({
        partition: dice.pick(workload.partitions),
      }));
      isOpen = await transactor.transact(actor.newTransaction(), outputs);
    }
    await transactor.producer.close({ discard: true });
  }
}

/** Consumes, transforms and produces, until its producer or its consumer can go on no longer. */
export async function transform(actor: Actor, plan: TransactionPlan, transactionalId: string): Promise<void> {
  const { dice, workload } = actor;
  const { input, output } = plan.pipeline!;
  const partitions = workload.partitions.filter(({ topic }) => topic === output.name);
  const transactor = new Transactor(actor, plan, transactionalId);
  const consumer = new Consumer(actor.host, {
    ...actor.clientOptions,
    groupId: GROUP_ID,
    topics: [input],
    autoOffsetReset: 'earliest',
    autoCommit: false,
    isolationLevel: 'read_committed',
    sessionTimeoutMs: 900,
    maxPollIntervalMs: 3000,
  });
  const handle = (consumed: ConsumedBatch) => {
    const transaction = actor.newTransaction();
    const { name } = transaction;
    const outputs = consumed.records.map(({ partition, offset, value }) => {
      actor.noteRead({
        partition: `${input}-${partition}`,
        consumer: name,
        transaction: name,
        offset,
        value: String(value),
      });
      return { partition: dice.pick(partitions), input: String(value) };
    });
    return transactor.transact(transaction, outputs, { consumer, consumed });
  };
  for await (const consumed of consumer.batches({ maxRecords: 50 })) {
    if (!(await handle(consumed))) break;
    await actor.pause(250);
  }
  await transactor.producer.close({ discard: true });
}
