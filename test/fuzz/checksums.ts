// Damage that a checksum does not give away, so that it reaches the parser behind it.
import { crc32c } from '@lograft/protocol';
import { mutate, overwriteUnderBatchCrcs, type Random } from './mutate.ts';

const SEAL_CRC_AT = 6;
const SEAL_BYTES = 10;
const RAFT_HEADER_BYTES = 18;
const RAFT_FRAME_HEADER_BYTES = 16;

export function mutateUnderChecksum(random: Random, path: string, file: Buffer): Buffer {
  if (path.endsWith('/raft.log')) return mutateRaftFrame(random, file);
  return path.endsWith('.log') ? overwriteUnderBatchCrcs(random, file) : mutateSealed(random, file);
}

function mutateSealed(random: Random, file: Buffer): Buffer {
  const half = file.subarray(0, file.length / 2);
  const isDoubled = half.equals(file.subarray(half.length));
  const body = mutate(random, (isDoubled ? half : file).subarray(SEAL_BYTES));
  const sealed = Buffer.concat([file.subarray(0, SEAL_BYTES), body]);
  sealed.writeUInt32BE(crc32c(body, crc32c(file.subarray(0, SEAL_CRC_AT))), SEAL_CRC_AT);
  return isDoubled ? Buffer.concat([sealed, sealed]) : sealed;
}

/** A frame is a marker (8), a CRC of the rest (4), a size (4) and a payload. */
function mutateRaftFrame(random: Random, file: Buffer): Buffer {
  const starts = [RAFT_HEADER_BYTES];
  for (let start = RAFT_HEADER_BYTES; start + RAFT_FRAME_HEADER_BYTES <= file.length;) {
    starts.push((start += RAFT_FRAME_HEADER_BYTES + file.readUInt32BE(start + 12)));
  }
  const chosen = random.below(starts.length - 1);
  const [start, end] = [starts[chosen]!, starts[chosen + 1]!];
  const payload = mutate(random, file.subarray(start + RAFT_FRAME_HEADER_BYTES, end));
  const frame = Buffer.concat([file.subarray(start, start + RAFT_FRAME_HEADER_BYTES), payload]);
  frame.writeUInt32BE(payload.length, 12);
  frame.writeUInt32BE(crc32c(frame.subarray(12)), 8);
  return Buffer.concat([file.subarray(0, start), frame, file.subarray(end)]);
}
