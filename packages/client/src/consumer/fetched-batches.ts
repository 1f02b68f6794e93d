import type { Work } from '@lograft/host';
import {
  BATCH_HEADER_BYTES,
  batchCrc,
  type BatchHeader,
  type BatchRecord,
  inflateRecords,
  readBatchHeader,
  RecordError,
} from '@lograft/protocol';
import { ClientError } from '../client-error.ts';
import { partitionLabel, type TopicPartition } from '../cluster/topic.ts';

const MAX_INFLATED_BYTES = 128 * 1024 * 1024;

export interface FetchedBatch<Place extends TopicPartition = TopicPartition> {
  readonly place: Place;
  /** A broker returns the whole batch that holds this offset, and the records before it are not wanted. */
  readonly fromOffset: number;
  readonly header: BatchHeader;
  readonly bytes: Buffer;
}

/** The whole, sound batches at or after `fromOffset`. A broker may cut the last one short. */
export function* splitBatches<Place extends TopicPartition>(
  place: Place,
  records: Buffer,
  fromOffset: number,
): Generator<FetchedBatch<Place>> {
  let nextOffset = fromOffset;
  for (let position = 0; position + BATCH_HEADER_BYTES <= records.length;) {
    const header = readBatchHeader(records, position);
    if (header.magic !== 2) throw corrupt(place, nextOffset, `it is in format ${header.magic}, not 2`);
    if (header.sizeBytes < BATCH_HEADER_BYTES) throw corrupt(place, nextOffset, 'its length is impossible');
    if (header.sizeBytes > records.length - position) return;
    const bytes = records.subarray(position, (position += header.sizeBytes));
    if (batchCrc(bytes) !== header.crc) throw corrupt(place, nextOffset, 'its CRC is wrong');
    if (header.lastOffset < nextOffset) continue;
    yield { place, fromOffset: nextOffset, header, bytes };
    nextOffset = header.lastOffset + 1;
  }
}

/** Records are decoded one by one as they are asked for, so `explain` belongs around the iteration too. */
export async function recordsOf(work: Work, { header, bytes }: FetchedBatch): Promise<Iterable<BatchRecord>> {
  return header.isControl ? [] : inflateRecords(work, bytes, header, MAX_INFLATED_BYTES);
}

export function explain(error: unknown, { place, header }: FetchedBatch): unknown {
  if (!(error instanceof RecordError)) return error;
  const reason = error.message.replace(/^./, (initial) => initial.toLowerCase());
  return new ClientError(error.code, `${unreadable(place, header.baseOffset)}: ${reason}`, { cause: error });
}

export function corrupt(place: TopicPartition, offset: number, reason: string): ClientError {
  return new ClientError('CORRUPT_MESSAGE', `${unreadable(place, offset)}: ${reason}.`);
}

function unreadable(place: TopicPartition, offset: number): string {
  return `The batch at offset ${offset} in ${partitionLabel(place)} cannot be read`;
}
