import { InspectQuorum } from '@lograft/metadata';
import {
  DescribeQuorum,
  ErrorCode,
  errorFields,
  METADATA_TOPIC,
  type ResponseInput,
  type ResponseOf,
} from '@lograft/protocol';
import { caughtUp } from '../access/screen.ts';
import { screenDescribeQuorum } from '../access/screens/cluster.ts';
import type { BrokerContext } from '../context.ts';
import { UNKNOWN_TOPIC } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

type Member = ResponseOf<typeof InspectQuorum>['voters'][number];
type PartitionResponse = ResponseInput<typeof DescribeQuorum>['topics'][number]['partitions'][number];

const TIMEOUT_MS = 5000;
const NO_QUORUM = { leaderId: 0, leaderEpoch: 0, highWatermark: 0, currentVoters: [], observers: [] };

/** DescribeQuorum shows Raft as Kafka's tools expect it: as partition 0 of one topic, with entries for offsets. */
export function describeQuorum({ controller }: Pick<BrokerContext, 'controller'>): Handler {
  return defineHandler(
    DescribeQuorum,
    caughtUp({ controller }, screenDescribeQuorum),
    async ({ topics }, { caller }) => {
      const [first] = topics;
      const asksForLog =
        topics.length === 1 &&
        first?.topicName === METADATA_TOPIC &&
        first.partitions.length === 1 &&
        first.partitions[0]?.partitionIndex === 0;
      if (!asksForLog) {
        const unknown = topics.map(({ topicName, partitions }) => ({
          topicName,
          partitions: partitions.map(({ partitionIndex }) => ({
            partitionIndex,
            ...errorFields(UNKNOWN_TOPIC),
            ...NO_QUORUM,
          })),
        }));
        return { errorCode: ErrorCode.NONE, topics: unknown };
      }

      const outcome = await controller.ask(InspectQuorum, { origin: caller }, TIMEOUT_MS);
      if (!outcome.ok) return { ...errorFields(outcome), topics: [] };
      const { leaderId, term, commitIndex, voters, observers } = outcome.reply;
      const partition = {
        partitionIndex: 0,
        errorCode: ErrorCode.NONE,
        leaderId,
        leaderEpoch: term,
        highWatermark: commitIndex,
        currentVoters: voters.map(toReplicaState),
        observers: observers.map(toReplicaState),
      };
      return {
        errorCode: ErrorCode.NONE,
        topics: [{ topicName: METADATA_TOPIC, partitions: [partition] }],
        nodes: voters.map(({ nodeId, endpoint }) => ({
          nodeId,
          listeners: [{ name: 'CONTROLLER', ...endpoint }],
        })),
      };
    },
  );
}

/** Raft counts entries from 1, so the index of the last is also the offset of the next. */
function toReplicaState(member: Member): PartitionResponse['currentVoters'][number] {
  return {
    replicaId: member.nodeId,
    replicaDirectoryId: member.directoryId,
    logEndOffset: member.matchIndex,
    lastFetchTimestamp: member.lastContactWallMs,
    lastCaughtUpTimestamp: member.lastCaughtUpWallMs,
  };
}
