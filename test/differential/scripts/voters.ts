// AddRaftVoter and RemoveRaftVoter, as far as one node can show them. `quorum-tools.test.ts` changes real voters.
import { AddRaftVoter, DescribeQuorum, METADATA_TOPIC, RemoveRaftVoter, ZERO_UUID } from '@lograft/protocol';
import type { Script } from '../harness.ts';

const UNKNOWN_ID = 'AAAAAAAAAAAAAAAAAAAAAg';

export const scripts: Record<string, Script> = {
  async 'changing voters'(probe) {
    const topics = [{ topicName: METADATA_TOPIC, partitions: [{ partitionIndex: 0 }] }];
    const quorum = await probe.unrecorded(DescribeQuorum, 2, { topics });
    const voterDirectoryId = quorum.topics[0]!.partitions[0]!.currentVoters[0]!.replicaDirectoryId;
    const voter = { clusterId: null, voterId: 1, voterDirectoryId };
    const cases = {
      'the only voter': voter,
      'its id with another directory': { ...voter, voterDirectoryId: UNKNOWN_ID },
      'an unknown node': { ...voter, voterId: 9, voterDirectoryId: UNKNOWN_ID },
      'no directory': { ...voter, voterId: 9, voterDirectoryId: ZERO_UUID },
      'another cluster': { ...voter, clusterId: 'other' },
    };
    // Kafka dials the address of a node that it does not know, so it is given the broker's own controller.
    const adding = { timeoutMs: 5000, listeners: quorum.nodes[0]!.listeners };
    for (const [about, request] of Object.entries(cases)) {
      await probe.call(RemoveRaftVoter, 0, request, { about });
      await probe.call(AddRaftVoter, 0, { ...request, ...adding }, { about });
    }
    await probe.call(AddRaftVoter, 0, { ...voter, ...adding, listeners: [] }, { about: 'no listener' });
  },
};
