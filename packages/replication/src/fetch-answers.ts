// What a leader answers to one position of a follower.
import { readBatchHeader, type ResponseInput } from '@lograft/protocol';
import type { Leader } from './leader.ts';
import type { Answer, Position, ReplicaFetch, Report } from './replica-fetch.ts';

const NO_SNAPSHOT = Buffer.alloc(0);

export type Answering = ResponseInput<typeof ReplicaFetch>['answers'][number];

export function isOutside({ startOffset, endOffset }: Leader, offset: number): boolean {
  return offset < startOffset || offset > endOffset;
}

/** An empty follower may have begun in a gap of its last leader's, where this one still has a batch. */
export function startsInside({ startOffset, fetchOffset }: Report, [first]: readonly Buffer[]): boolean {
  return (
    startOffset === fetchOffset && first !== undefined && readBatchHeader(first).baseOffset < fetchOffset
  );
}

/** A log begins with a whole batch, though its start may lie inside one. Undefined if the read is out of date. */
export function restartAt(
  leader: Leader,
  startOffset: number,
  [first]: readonly Buffer[],
): Pick<Answer, 'restartOffset' | 'epochs' | 'snapshot'> | undefined {
  if (startOffset < leader.startOffset || (first === undefined && startOffset < leader.endOffset))
    return undefined;
  const restartOffset = Math.min(
    startOffset,
    first === undefined ? Infinity : readBatchHeader(first).baseOffset,
  );
  const { epochs, snapshot } = leader.historyBelow(restartOffset);
  return { restartOffset, epochs: epochs.slice(-1), snapshot };
}

export function answerTo(position: Position, leader: Leader, records: readonly Buffer[]): Answering {
  const { topicId, index, leaderEpoch, fetchOffset, lastFetchedEpoch } = position;
  const highWatermark = leader.highWatermark.offset;
  return {
    topicId,
    index,
    leaderEpoch,
    fetchOffset,
    lastFetchedEpoch,
    highWatermark,
    startOffset: leader.startOffset,
    gapsEndOffset: leader.gapsEndOffset,
    cleanedByAllOffset: leader.cleanedByAllOffset,
    divergingEpoch: -1,
    divergingEndOffset: -1,
    restartOffset: -1,
    epochs: [],
    snapshot: NO_SNAPSHOT,
    records,
  };
}
