import {
  BATCH_HEADER_BYTES,
  batchCrc,
  type BatchHeader,
  ProtocolError,
  readBatchHeader,
} from '@lograft/protocol';
import type { LocalCopy } from './local-copy.ts';
import type { Answer } from './replica-fetch.ts';

/**
 * The headers of an answer's batches, and where the last gap between them ends. The CRC covers neither offsets nor
 * epochs, so those are checked for order. Offsets may be skipped only where the leader's log has been compacted.
 */
export function checkFetched(
  { log, name }: LocalCopy,
  answer: Answer,
): { headers: BatchHeader[]; gapsEndOffset: number } {
  const bytes = answer.records;
  const headers: BatchHeader[] = [];
  let { endOffset, lastEpoch } = log;
  let gapsEndOffset = 0;
  for (let position = 0; position < bytes.length;) {
    const header =
      position + BATCH_HEADER_BYTES <= bytes.length ? readBatchHeader(bytes, position) : undefined;
    const end = position + (header?.sizeBytes ?? 0);
    const isSound =
      header?.magic === 2 &&
      header.sizeBytes >= BATCH_HEADER_BYTES &&
      end <= bytes.length &&
      header.baseOffset >= endOffset &&
      header.baseOffset <= Math.max(endOffset, answer.gapsEndOffset) &&
      header.lastOffset >= header.baseOffset &&
      header.lastOffset < Number.MAX_SAFE_INTEGER &&
      header.leaderEpoch >= lastEpoch &&
      header.leaderEpoch <= answer.leaderEpoch &&
      header.crc === batchCrc(bytes, position, end);
    if (!isSound) throw new ProtocolError(`the batch at offset ${endOffset} of ${name} arrived damaged`);
    headers.push(header);
    if (header.baseOffset > endOffset) gapsEndOffset = header.baseOffset;
    endOffset = header.lastOffset + 1;
    lastEpoch = header.leaderEpoch;
    position = end;
  }
  return { headers, gapsEndOffset };
}
