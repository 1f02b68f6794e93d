import { effectiveMinInsync, replicationFactorOf } from '@lograft/metadata';
import type { PartitionRecord } from '../simulator/partition-record.ts';
import type { Invariant } from '../simulator/watcher.ts';

/**
 * Fewer than this many may lose their data, so among this many the controller always finds a complete log. Raising
 * the setting makes no replica complete, so it counts only once the ISR has reached it.
 */
export const enoughReplicasAreRemembered: Invariant = {
  name: 'the controller remembers as many complete replicas as min.insync.replicas',
  watch({ cluster }) {
    const minimums = new Map<PartitionRecord, number>();
    const settingOf = ({ settings, state }: PartitionRecord) =>
      effectiveMinInsync(settings!, cluster.image!.defaultMinInsyncReplicas, replicationFactorOf(state));
    const review = (partition: PartitionRecord) => {
      const setting = settingOf(partition);
      const before = partition.state.isr.length >= setting ? setting : minimums.get(partition);
      minimums.set(partition, Math.min(setting, before ?? setting));
    };
    return {
      onSettings: review,
      onState(partition) {
        const { name, state, isPromised, isLedger } = partition;
        review(partition);
        const remembered = new Set([...state.isr, ...state.eligible, ...state.lastKnownEligible]);
        if (isPromised && !isLedger && remembered.size < minimums.get(partition)!)
          return `${name} depends on broker ${[...remembered].join(' and ')} alone`;
      },
    };
  },
};
