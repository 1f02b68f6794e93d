// Reads a replica's files by Kafka's layout, with none of the code that wrote them.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ClusterNode } from './cluster-node.ts';

export const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;

type Replica = Pick<ClusterNode, 'dataDirectory'>;

interface BatchSummary {
  baseOffset: number;
  leaderEpoch: number;
  codec: string | undefined;
  recordCount: number;
}

export function partitionDirectory(node: Replica, topic: string, partition = 0): string {
  return join(node.dataDirectory, `${topic}-${partition}`);
}

/** The paths of one kind of segment file, oldest first. */
export function segmentFiles(directory: string, extension: string): string[] {
  return readdirSync(directory)
    .filter((name) => name.endsWith(extension))
    .sort()
    .map((name) => join(directory, name));
}

/** Every stored batch, end to end. Replicas may roll at different offsets, but must agree on this. */
export function storedBytes(node: Replica, topic: string, partition = 0): Buffer {
  const logs = segmentFiles(partitionDirectory(node, topic, partition), '.log');
  return Buffer.concat(logs.map((path) => readFileSync(path)));
}

/** Equal for equal logs, and short enough to print. */
export function storedDigest(node: Replica, topic: string, partition = 0): string {
  const bytes = storedBytes(node, topic, partition);
  return `${bytes.length} bytes, SHA-256 ${createHash('sha256').update(bytes).digest('hex')}`;
}

/** The whole batches in a log or a fetched range. A last one that is cut short is left out. */
export function batchesIn(bytes: Buffer): BatchSummary[] {
  const batches: BatchSummary[] = [];
  for (let position = 0; position + 12 <= bytes.length;) {
    const end = position + 12 + bytes.readUInt32BE(position + 8);
    if (end > bytes.length) break;
    batches.push({
      baseOffset: Number(bytes.readBigInt64BE(position)),
      leaderEpoch: bytes.readInt32BE(position + 12),
      codec: CODECS[bytes.readInt16BE(position + 21) & 0b111],
      recordCount: bytes.readInt32BE(position + 57),
    });
    position = end;
  }
  return batches;
}
