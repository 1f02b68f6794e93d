// What a partition remembers of one producer, and how each of its batches changes that.
import {
  type BatchHeader,
  id64,
  int16,
  int32,
  int64,
  type Marker,
  type ReadStruct,
  structs,
} from '@lograft/protocol';
import type { Appended } from './partition.ts';

/** An idempotent producer has at most this many batches in flight to one partition. */
const REMEMBERED_BATCHES = 5;
const SEQUENCE_RANGE = 2 ** 31;
/** That of a marker, or of a broker's own write. As a next sequence, it lets any pass. */
export const NO_SEQUENCE = -1;

const batchFields = { baseSequence: int32, baseOffset: int64, endOffset: int64, logAppendTimeMs: int64 };

export const producerFields = {
  id: id64,
  epoch: int16,
  /** Of its first batch here. */
  firstOffset: int64,
  /** By this broker's clock: a producer may well give its records old timestamps. */
  lastWriteWallMs: int64,
  lastTimestamp: int64,
  /** Those of this epoch, oldest first. */
  batches: structs(batchFields),
  nextSequence: int32,
  /** Of its last marker, or -1. */
  markerOffset: int64,
  coordinatorEpoch: int32,
};

export type Producer = ReadStruct<typeof producerFields>;

export function appendedAs(header: BatchHeader): Appended {
  const logAppendTimeMs = header.hasLogAppendTime ? header.maxTimestamp : -1;
  return { ok: true, baseOffset: header.baseOffset, endOffset: header.lastOffset + 1, logAppendTimeMs };
}

/** Takes over the memory of `previous`. */
export function producerAfter(
  previous: Producer | undefined,
  header: BatchHeader,
  marker: Marker | undefined,
  wallMs: number,
): Producer {
  const { producerId: id, producerEpoch: epoch, baseSequence } = header;
  const { baseOffset, endOffset, logAppendTimeMs } = appendedAs(header);
  const isSameEpoch = previous?.epoch === epoch;
  const batches = isSameEpoch ? previous.batches : [];
  let nextSequence = isSameEpoch ? previous.nextSequence : 0;
  if (baseSequence !== NO_SEQUENCE) {
    const batch = { baseSequence, baseOffset, endOffset, logAppendTimeMs };
    if (batches.push(batch) > REMEMBERED_BATCHES) batches.shift();
    nextSequence = sequenceAfter(batch);
  }
  return {
    id,
    epoch,
    firstOffset: previous?.firstOffset ?? baseOffset,
    lastWriteWallMs: wallMs,
    lastTimestamp: header.maxTimestamp,
    batches,
    nextSequence,
    markerOffset: header.isControl ? baseOffset : (previous?.markerOffset ?? -1),
    coordinatorEpoch: marker?.coordinatorEpoch ?? previous?.coordinatorEpoch ?? -1,
  };
}

/**
 * As it stood when the log ended at the offset, as far as that can be told. A batch that later ones have pushed out
 * is missing, but it was acknowledged, so no retry of it will come. The epochs may be later ones, which fences only
 * those who have been replaced.
 */
export function producerAt(producer: Producer, endOffset: number): Producer {
  const batches = producer.batches.filter((batch) => batch.endOffset <= endOffset);
  let { nextSequence } = producer;
  if (batches.length < producer.batches.length) {
    const last = batches.at(-1);
    if (last !== undefined) nextSequence = sequenceAfter(last);
    else nextSequence = producer.batches[0]?.baseSequence === 0 ? 0 : NO_SEQUENCE;
  }
  const markerOffset = producer.markerOffset < endOffset ? producer.markerOffset : -1;
  return { ...producer, batches, nextSequence, markerOffset };
}

export function lastSequenceOf({ batches }: Producer): number {
  const last = batches.at(-1);
  return last === undefined ? NO_SEQUENCE : (sequenceAfter(last) + SEQUENCE_RANGE - 1) % SEQUENCE_RANGE;
}

/** Where the batch was put when it was first sent, if it is a retry. */
export function earlierCopy(
  producer: Producer,
  { baseSequence, recordCount }: BatchHeader,
): Appended | undefined {
  for (const { baseSequence: sequence, baseOffset, endOffset, logAppendTimeMs } of producer.batches) {
    if (sequence === baseSequence && endOffset - baseOffset === recordCount)
      return { ok: true, baseOffset, endOffset, logAppendTimeMs };
  }
  return undefined;
}

function sequenceAfter({ baseSequence, baseOffset, endOffset }: ReadStruct<typeof batchFields>): number {
  return (baseSequence + endOffset - baseOffset) % SEQUENCE_RANGE;
}
