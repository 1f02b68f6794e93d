// Seeded damage to bytes, and the guard under which it is parsed.
import { World } from '@lograft/faults';
import { BATCH_HEADER_BYTES, batchCrc, readBatchHeader } from '@lograft/protocol';
import { onTestFinished } from 'vitest';

export type Random = World['random'];

/** Far above any input here, and far below what a damaged length asks for. */
const MAX_ALLOCATION_BYTES = 16 * 1024 * 1024;
const BATCH_CRC_AT = 17;

/** The limits of integers of each width, and of varints. */
const EXTREMES = [
  '00',
  '01',
  '7f',
  '80',
  'ff',
  '7fff',
  'ffff',
  '00000000',
  '7fffffff',
  '80000000',
  'ffffffff',
]
  .concat(
    '04000000',
    '7fffffffffffffff',
    'ffffffffffffffff',
    '001fffffffffffff',
    'ffffffff07',
    '808080808080',
  )
  .map((hex) => Buffer.from(hex, 'hex'));

/** The long run has twenty times as many. LOGRAFT_FUZZ_SEED chooses the first. */
function seeds(count: number): number[] {
  const first = Number(process.env.LOGRAFT_FUZZ_SEED ?? 1);
  return Array.from(
    { length: process.env.LOGRAFT_TEST_FULL ? count * 20 : count },
    (_, index) => first + index,
  );
}

/** Runs a case for each seed. A failure names its seed, and no case may ask for a huge buffer. */
export async function fuzz(count: number, run: (random: Random, seed: number) => unknown): Promise<void> {
  const largestAllocation = watchAllocations();
  for (const seed of seeds(count)) {
    try {
      await run(new World(seed).random, seed);
      if (largestAllocation() > MAX_ALLOCATION_BYTES)
        throw new Error(`allocated ${largestAllocation()} bytes`);
    } catch (cause) {
      throw new Error(`Failed with LOGRAFT_FUZZ_SEED=${seed}`, { cause });
    }
  }
}

/** Not a spy, which would keep every buffer alive. */
function watchAllocations(): () => number {
  let largest = 0;
  for (const name of ['alloc', 'allocUnsafe', 'allocUnsafeSlow'] as const) {
    const allocate: (sizeBytes: number, ...rest: never[]) => Buffer<ArrayBuffer> = Reflect.get(Buffer, name);
    Buffer[name] = (sizeBytes: number, ...rest: unknown[]) => {
      largest = Math.max(largest, sizeBytes);
      return allocate(sizeBytes, ...(rest as never[]));
    };
    onTestFinished(() => void (Buffer[name] = allocate));
  }
  return () => largest;
}

export function pick<Item>(random: Random, items: readonly Item[]): Item {
  return items[random.below(items.length)]!;
}

/** For a `catch`: passes over a parser's own errors, and no others. */
export function rethrowUnless(error: unknown, ...kinds: (new (...args: never[]) => Error)[]): void {
  if (!kinds.some((kind) => error instanceof kind)) throw error;
}

/** A copy with a few bytes changed, and none moved. */
export function overwrite(random: Random, original: Buffer): Buffer {
  const bytes = Buffer.from(original);
  do {
    const at = random.below(bytes.length);
    const kind = random.below(4);
    if (kind < 2) pick(random, EXTREMES).copy(bytes, at);
    else if (kind === 2) bytes[at]! ^= 1 << random.below(8);
    else bytes[at]! += pick(random, [1, -1]);
  } while (random.oneIn(3));
  return bytes;
}

/** A copy that is overwritten, or cut short, or has a stretch added, dropped or repeated. */
export function mutate(random: Random, bytes: Buffer): Buffer {
  if (!random.oneIn(4)) return overwrite(random, bytes);
  const start = random.below(bytes.length + 1);
  const [head, tail] = [bytes.subarray(0, start), bytes.subarray(start)];
  const sizeBytes = 1 + random.below(pick(random, [2, 16, 200]));
  return Buffer.concat(
    pick(random, [
      [head],
      [head, tail.subarray(sizeBytes)],
      [head, random.bytes(sizeBytes), tail],
      [head, tail.subarray(0, sizeBytes), tail],
    ]),
  );
}

/** Overwrites bytes that have record batches anywhere in them, and gives each batch the CRC that it now needs. */
export function overwriteUnderBatchCrcs(random: Random, original: Buffer): Buffer {
  const bytes = overwrite(random, original);
  for (let start = 0; start + BATCH_HEADER_BYTES <= original.length; start++) {
    const { magic, sizeBytes, crc } = readBatchHeader(original, start);
    if (magic !== 2 || sizeBytes < BATCH_HEADER_BYTES) continue;
    if (crc === batchCrc(original.subarray(start, start + sizeBytes)))
      renewCrc(bytes.subarray(start, start + sizeBytes));
  }
  return bytes;
}

export function renewCrc(batch: Buffer): Buffer {
  batch.writeUInt32BE(batchCrc(batch), BATCH_CRC_AT);
  return batch;
}
