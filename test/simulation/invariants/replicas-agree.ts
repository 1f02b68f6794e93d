import { describeRecord } from '../simulator/partition-record.ts';
import type { Invariant } from '../simulator/watcher.ts';

export const replicasAgree: Invariant = {
  name: 'replicas agree below their high watermarks',
  watch: () => ({
    onCopy({ partition, node, committedEndOffset: offset, highWatermark, records }) {
      if (!partition.isPromised || offset >= highWatermark) return;
      const [held, committed] = [records[offset], partition.committed[offset]].map(describeRecord);
      return `broker ${node.id} has ${held} at ${offset} of ${partition.name}, where ${committed} was committed`;
    },
  }),
};
