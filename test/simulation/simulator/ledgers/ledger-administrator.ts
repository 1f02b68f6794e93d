import { DecommissionBookie, MovePartition, SealLedgers } from '@lograft/protocol';
import type { Actor } from '../workload.ts';
import { drawLedgerSettings, type LedgerPlan } from './ledger-plan.ts';

/** Moves partitions, seals ledgers, changes quorums and retires a bookie. Any request may take effect late, or never. */
export async function administerLedgers(actor: Actor, { quorums, hasSpare }: LedgerPlan): Promise<void> {
  const { dice, workload, raw } = actor;
  const { brokers, bookies } = workload.cluster;
  const timeoutMs = 500;
  // Always the same one, so that the rest stay enough for every ensemble.
  const retiree = hasSpare && dice.oneIn(2) ? dice.pick(bookies) : undefined;
  for (await actor.pause(1500); !workload.isOver; await actor.pause(1500)) {
    const broker = dice.pick(brokers);
    const { topic, state } = dice.pick(workload.partitions.filter(({ isLedger }) => isLedger));
    const action = dice.pick(['move', 'move', 'move', 'seal', 'alter', 'retire']);
    actor.host.logger.debug({ topic }, `(command: ${action})`);
    if (action === 'seal') {
      await raw.ask(broker, SealLedgers, 0, { topic, timeoutMs }, 2 * timeoutMs);
    } else if (action === 'alter') {
      await raw.alterTopic(broker, topic, drawLedgerSettings(dice, quorums));
    } else if (action === 'retire' && retiree !== undefined) {
      const request = { bookieId: retiree.id, isCancelled: dice.oneIn(4), timeoutMs };
      await raw.ask(broker, DecommissionBookie, 0, request, 2 * timeoutMs);
    } else {
      const request = { topic, partition: state.index, brokerId: dice.pick(brokers).id, timeoutMs };
      await raw.ask(broker, MovePartition, 0, request, 2 * timeoutMs);
    }
  }
}
