// How a follower fetches. The leader remembers, for each connection, where the follower stands in every
// partition, so a request names only what has changed and an idle partition costs nothing.
//
// A position is answered with batches, a divergence or a restart at most once; the follower's next position
// asks for more. A position in another leader epoch than the leader's is kept but never answered: it is either
// early, and takes effect when the leader hears of its election, or late, and is replaced.
import { bytes, defineApi, int32, int64, type ReadStruct, records, structs, uuid } from '@lograft/protocol';

export const UNTHROTTLED = 2 ** 31 - 1;

const partitionFields = { topicId: uuid, index: int32 };
const positionFields = {
  ...partitionFields,
  leaderEpoch: int32,
  fetchOffset: int64,
  lastFetchedEpoch: int32,
};

/** These may change while the position does not. */
const reportFields = { ...positionFields, startOffset: int64, cleanedOffset: int64 };

const answerFields = {
  ...positionFields,
  highWatermark: int64,
  startOffset: int64,
  /** A batch may follow a gap only if it starts at or below this. */
  gapsEndOffset: int64,
  cleanedByAllOffset: int64,
  divergingEpoch: int32,
  /** -1 unless the follower's log has diverged. */
  divergingEndOffset: int64,
  /** -1 unless the position is outside the leader's log. The follower then starts anew here, with these records. */
  restartOffset: int64,
  /** What the batches below the restart left behind: their last epoch, and their producers. */
  epochs: structs({ epoch: int32, startOffset: int64 }),
  snapshot: bytes,
  records,
};

export const ReplicaFetch = defineApi({
  name: 'ReplicaFetch',
  key: 1040,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: {
    brokerId: int32,
    brokerEpoch: int64,
    /** Rises with each connection that one run of a broker makes. */
    sessionId: int64,
    /** A waiting request is also answered as soon as the next one arrives. */
    maxWaitMs: int32,
    maxBytes: int32,
    partitionMaxBytes: int32,
    /** What is left of the follower's rate, for the replicas that it applies to. */
    throttledMaxBytes: int32.default(UNTHROTTLED),
    positions: structs(reportFields),
    forgotten: structs(partitionFields),
  },
  response: {
    answers: structs(answerFields),
    /** How much of the batches counts against the follower's rate. */
    throttledBytes: int32.default(0),
  },
});

export type PartitionId = ReadStruct<typeof partitionFields>;
export type Position = ReadStruct<typeof positionFields>;
export type Report = ReadStruct<typeof reportFields>;
export type Answer = ReadStruct<typeof answerFields>;

/** By topic id, so that a deleted topic's replicas are never taken for its namesake's. */
export function keyOf({ topicId, index }: PartitionId): string {
  return `${topicId}-${index}`;
}

export function isSamePosition(a: Position, b: Position): boolean {
  return (
    a.leaderEpoch === b.leaderEpoch &&
    a.fetchOffset === b.fetchOffset &&
    a.lastFetchedEpoch === b.lastFetchedEpoch
  );
}
