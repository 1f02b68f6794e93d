import { AbortedTransactions } from '@lograft/client';
import { BATCH_HEADER_BYTES, type BatchHeader, readBatchHeader, readMarker } from '@lograft/protocol';
import type { ShownRecord } from '../contract.ts';

/** What one fetch brought of one partition. */
export interface Chunk {
  readonly bytes: Buffer;
  /** Undefined if it lies past the last stable offset, for which a broker lists none. */
  readonly aborted: readonly { readonly producerId: bigint; readonly firstOffset: number }[] | undefined;
}

export interface Batch {
  readonly header: BatchHeader;
  readonly bytes: Buffer;
  transaction: ShownRecord['transaction'];
}

/** The markers too, in order. */
export function batchesIn(chunk: Chunk): Batch[] {
  const aborted = chunk.aborted && new AbortedTransactions(chunk.aborted);
  const batches: Batch[] = [];
  for (let rest = chunk.bytes; rest.length >= BATCH_HEADER_BYTES;) {
    const header = readBatchHeader(rest);
    if (header.sizeBytes > rest.length) break;
    const outcome = aborted === undefined ? 'open' : aborted.covers(header) ? 'aborted' : 'committed';
    const bytes = rest.subarray(0, header.sizeBytes);
    batches.push({ header, bytes, transaction: header.isTransactional ? outcome : undefined });
    rest = rest.subarray(header.sizeBytes);
  }
  if (aborted === undefined) settleByMarkers(batches);
  return batches;
}

/** A transaction that has ended behind an older, open one is known by its marker alone. */
function settleByMarkers(batches: readonly Batch[]): void {
  const outcomes = new Map<bigint, 'committed' | 'aborted'>();
  for (const batch of batches.toReversed()) {
    const marker = readMarker(batch.bytes, batch.header);
    if (marker !== undefined) outcomes.set(marker.producerId, marker.isCommit ? 'committed' : 'aborted');
    else if (batch.transaction === 'open')
      batch.transaction = outcomes.get(batch.header.producerId) ?? 'open';
  }
}
