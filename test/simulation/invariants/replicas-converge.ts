import { CopyRecord } from '../simulator/copy-record.ts';
import { agree } from '../simulator/partition-record.ts';
import type { Invariant } from '../simulator/watcher.ts';

/** Holds even after a loss. Every file is read afresh, in case one has changed behind its log. */
export const replicasConverge: Invariant = {
  name: 'in the end all replicas hold the same records',
  watch: ({ partitions }) => ({
    atEnd() {
      for (const partition of partitions.filter(({ isDeleted, isLedger }) => !isDeleted && !isLedger)) {
        const { leader } = partition.state;
        const wanted = partition.copies.get(leader)!.records;
        for (const { node, run, contents, stay } of partition.assignedCopies) {
          const copy = new CopyRecord(partition, node, run, contents, stay);
          copy.readNewBatches();
          const offset = wanted.findIndex((record, index) => !agree(record, copy.records[index]));
          if (offset >= 0) return `brokers ${leader} and ${node.id} differ at ${offset} of ${partition.name}`;
        }
      }
    },
  }),
};
