// What one broker can show of reassignment. `reassignment.test.ts` holds moves that are under way against Kafka's.
import {
  AlterPartitionReassignments,
  AlterReplicaLogDirs,
  DescribeLogDirs,
  ListPartitionReassignments,
} from '@lograft/protocol';
import { type Script, versionsOf } from '../harness.ts';

export const scripts: Record<string, Script> = {
  async 'reassigning partitions'(probe) {
    const names = [await probe.topic('t', { partitions: 2 }), probe.name('unknown'), 'a b'];
    for (const version of versionsOf(AlterPartitionReassignments)) {
      await probe.call(AlterPartitionReassignments, version, { topics: [] });
      await probe.call(AlterPartitionReassignments, version, {
        topics: [{ name: names[0]!, partitions: [] }],
      });
      for (const replicas of [[1], null, [], [9], [-1], [1, 1], [1, 9]]) {
        const partitions = [0, 0, 1, 2, -1].map((partitionIndex) => ({ partitionIndex, replicas }));
        const topics = names.map((name) => ({ name, partitions }));
        for (const allowReplicationFactorChange of version === 0 ? [true] : [true, false]) {
          const about = `to ${JSON.stringify(replicas)}, ${allowReplicationFactorChange}`;
          await probe.call(
            AlterPartitionReassignments,
            version,
            { topics, allowReplicationFactorChange },
            { about },
          );
        }
      }
    }
    for (const topics of [null, [], names.map((name) => ({ name, partitionIndexes: [0, 2, -1] }))])
      await probe.call(ListPartitionReassignments, 0, { topics });
  },

  async 'moving replicas between directories'(probe) {
    const names = [await probe.topic('t'), probe.name('unknown')];
    const { logDir } = (await probe.unrecorded(DescribeLogDirs, 4, { topics: [] })).results[0]!;
    const topics = names.map((name) => ({ name, partitions: [0, 1] }));
    for (const version of versionsOf(AlterReplicaLogDirs)) {
      await probe.call(AlterReplicaLogDirs, version, { dirs: [] });
      for (const [about, path] of Object.entries({ own: logDir, other: `${logDir}-other`, none: '' }))
        await probe.call(AlterReplicaLogDirs, version, { dirs: [{ path, topics }] }, { about });
    }
  },
};
