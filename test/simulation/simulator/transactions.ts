// The transactional clients of a run. Those that transform one topic into another crash, stall and are replaced.
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '@lograft/coordinator';
import type { Machine } from '@lograft/faults';
import { createInternalTopic, fetchOffsets } from './group-outsiders.ts';
import type { PartitionRecord } from './partition-record.ts';
import { RawTransactor } from './raw-transactor.ts';
import { readToEnd } from './readers.ts';
import type { TransactionPlan } from './transaction-plan.ts';
import { transactWithClient, transform } from './transactors.ts';
import { Actor, type Workload } from './workload.ts';

export async function createTransactionTopics(actor: Actor, plan: TransactionPlan): Promise<void> {
  await createInternalTopic(actor, TRANSACTIONS_TOPIC, plan.internalSettings);
  if (plan.pipeline) await createInternalTopic(actor, OFFSETS_TOPIC, plan.internalSettings);
}

export class Transactions {
  private readonly machines: Machine[] = [];
  private lifeCount = 0;

  constructor(
    private readonly workload: Workload,
    private readonly plan: TransactionPlan,
  ) {
    for (const [index, protocol] of plan.rawProtocols.entries())
      workload.launch(`raw-transactor${index}`, (actor) =>
        new RawTransactor(actor, protocol, plan.transactionTimeoutMs).run(),
      );
    if (plan.pipeline) workload.launch('foreman', (actor) => this.disturb(actor));
    else workload.launch('transactor', (actor) => transactWithClient(actor, plan));
  }

  /** Names a transaction that has not ended, in a partition that nobody is transforming into. */
  hanging(): string | undefined {
    const { pipeline } = this.plan;
    for (const { name, topic, transactions } of this.workload.observer.partitions) {
      const isInUse = this.machines.length > 0 && [pipeline?.output.name, OFFSETS_TOPIC].includes(topic);
      if (!isInUse && transactions.open.size > 0)
        return `${name} has a transaction open from offset ${transactions.firstOpenOffset}`;
    }
    return undefined;
  }

  /** Once nothing more is written to the input: waits until all of it is transformed, and ends the transformers. */
  async drain(actor: Actor): Promise<void> {
    const inputs = this.workload.partitions.filter(({ topic }) => topic === this.plan.pipeline?.input);
    const ends = inputs.map(
      ({ committed, transactions }) =>
        committed.findLastIndex(
          ({ transaction }, offset) => !transaction?.marker && transactions.outcomeAt(offset) === 'commit',
        ) + 1,
    );
    while (this.machines.length > 0) {
      const offsets = await fetchOffsets(actor, inputs);
      if (offsets?.every((offset, index) => offset >= ends[index]!)) {
        for (const machine of this.machines.splice(0)) machine.kill();
      }
      await actor.pause(200);
    }
  }

  isOutput({ topic }: PartitionRecord): boolean {
    return topic === this.plan.pipeline?.output.name;
  }

  async readOutput(actor: Actor): Promise<void> {
    for (const partition of this.workload.partitions)
      if (this.isOutput(partition)) await readToEnd(actor, partition);
  }

  /** One that ends by itself is started again, as a supervisor would have it. */
  private start(machine: Machine, transactionalId: string): void {
    if (machine.running) machine.kill();
    const host = machine.start();
    const actor = new Actor(`${machine.name}.${++this.lifeCount}`, host, this.workload);
    const live = async () => {
      for (;;) {
        await transform(actor, this.plan, transactionalId);
        await actor.pause(500);
      }
    };
    live().catch(host.fail);
  }

  private async disturb(actor: Actor): Promise<void> {
    const { dice, workload, host } = actor;
    // With an id of its own, a successor leaves it to the group to fence the one before, and to the timeout to abort.
    const keepsId = dice.oneIn(2);
    const start = (machine: Machine) =>
      this.start(machine, keepsId ? machine.name : `${machine.name}.${this.lifeCount}`);
    this.machines.push(...[0, 1].map((index) => workload.cluster.world.machine(`transformer${index}`)));
    for (const machine of this.machines) start(machine);
    for (await actor.pause(2000); !workload.isOver; await actor.pause(2000)) {
      const machine = dice.pick(this.machines);
      const isCrash = dice.oneIn(2);
      host.logger.debug({}, `(${machine.name} ${isCrash ? 'crashes' : 'stalls'})`);
      if (isCrash) {
        start(machine);
      } else {
        machine.pause();
        await actor.pause(2000);
        machine.resume();
      }
    }
  }
}
