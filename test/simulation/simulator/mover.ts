import { Admin } from '@lograft/client';
import { targetReplicas } from '@lograft/metadata';
import { type MovePlan, THROTTLE_RATES } from './move-plan.ts';
import type { PartitionRecord } from './partition-record.ts';
import type { Actor } from './workload.ts';

const TIMEOUT_MS = 500;

/** Starts, redirects and cancels moves of every kind of partition. Any request may take effect late, or never. */
export async function movePartitions(actor: Actor, { pauseMs, isThrottled }: MovePlan): Promise<void> {
  const { dice, workload, raw } = actor;
  for (await actor.pause(pauseMs); !workload.isOver; await actor.pause(pauseMs)) {
    const partitions = workload.observer.partitions.filter(({ isDeleted }) => !isDeleted);
    const moving = partitions.filter(({ state }) => state.reassignment !== null);
    const partition = dice.pick(moving.length > 0 && dice.oneIn(2) ? moving : partitions);
    const replicas = moving.includes(partition) && dice.oneIn(2) ? null : drawTarget(actor, partition);
    actor.host.logger.debug({ partition: partition.name, replicas }, '(command: reassign)');
    const options = { partition: partition.state.index, timeoutMs: TIMEOUT_MS };
    await raw.reassign(dice.pick(workload.cluster.brokers), partition.topic, replicas, options);
  }
  if (!isThrottled) return;
  // A healed cluster has to catch up in good time.
  const admin = new Admin(actor.host, actor.clientOptions);
  await admin.alterConfigs(
    { broker: 'default' },
    Object.fromEntries(THROTTLE_RATES.map((name) => [name, '100000000'])),
  );
  await admin.close();
}

/** Never fewer replicas than the faults of the run are sized for. */
function drawTarget({ dice, workload }: Actor, { state, isLedger }: PartitionRecord): number[] {
  const spare = workload.cluster.brokers.map(({ id }) => id);
  const count = dice.oneIn(3)
    ? dice.between(workload.plan.minInsyncReplicas, spare.length)
    : targetReplicas(state).length;
  return Array.from(
    { length: isLedger ? 1 : count },
    () => spare.splice(dice.between(0, spare.length - 1), 1)[0]!,
  );
}
