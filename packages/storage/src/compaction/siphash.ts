// SipHash-2-4 with a 128-bit result (Aumasson and Bernstein). Each 64-bit word is two 32-bit ones here, since a
// BigInt is an object, and so is each digest that node:crypto makes.

export const SECRET_BYTES = 16;
const COMPRESSION_ROUNDS = 2;
const FINAL_ROUNDS = 4;

export class SipHash {
  /** The last result, as four little-endian words. */
  readonly digest = new Int32Array(4);
  private readonly secret: Int32Array;

  constructor(secret: Buffer) {
    this.secret = Int32Array.from([0, 4, 8, 12], (at) => secret.readInt32LE(at));
  }

  /** Hashes `bytes` from `start` to `end`. One loop does every step, so that the state stays in registers. */
  hash(bytes: Uint8Array, start: number, end: number): void {
    const { secret, digest } = this;
    let low0 = (secret[0] ?? 0) ^ 0x70736575;
    let high0 = (secret[1] ?? 0) ^ 0x736f6d65;
    let low1 = (secret[2] ?? 0) ^ 0x6e646f6d ^ 0xee;
    let high1 = (secret[3] ?? 0) ^ 0x646f7261;
    let low2 = (secret[0] ?? 0) ^ 0x6e657261;
    let high2 = (secret[1] ?? 0) ^ 0x6c796765;
    let low3 = (secret[2] ?? 0) ^ 0x79746573;
    let high3 = (secret[3] ?? 0) ^ 0x74656462;

    // A step for each whole word, one for the remainder and the length, and one for each half of the result.
    const lastWord = (end - start) >>> 3;
    for (let step = 0; step <= lastWord + 2; step++) {
      let low = 0;
      let high = 0;
      if (step <= lastWord) {
        low = wordAt(bytes, start + 8 * step, end);
        high = wordAt(bytes, start + 8 * step + 4, end);
        if (step === lastWord) high |= (end - start) << 24;
        low3 ^= low;
        high3 ^= high;
      } else if (step === lastWord + 1) low2 ^= 0xee;
      else low1 ^= 0xdd;

      for (let round = step <= lastWord ? COMPRESSION_ROUNDS : FINAL_ROUNDS; round > 0; round--) {
        let spare = (low0 + low1) | 0;
        high0 = (high0 + high1 + carry(low0, low1, spare)) | 0;
        low0 = spare;
        spare = high1;
        high1 = ((high1 << 13) | (low1 >>> 19)) ^ high0;
        low1 = ((low1 << 13) | (spare >>> 19)) ^ low0;

        spare = (low2 + low3) | 0;
        high2 = (high2 + high3 + carry(low2, low3, spare)) | 0;
        low2 = spare;
        spare = high3;
        high3 = ((high3 << 16) | (low3 >>> 16)) ^ high2;
        low3 = ((low3 << 16) | (spare >>> 16)) ^ low2;

        // The halves of word 0 change places as it is added to, and so do those of word 2 below.
        spare = (high0 + low3) | 0;
        high0 = (low0 + high3 + carry(high0, low3, spare)) | 0;
        low0 = spare;
        spare = high3;
        high3 = ((high3 << 21) | (low3 >>> 11)) ^ high0;
        low3 = ((low3 << 21) | (spare >>> 11)) ^ low0;

        spare = (low2 + low1) | 0;
        low2 = (high2 + high1 + carry(low2, low1, spare)) | 0;
        high2 = spare;
        spare = high1;
        high1 = ((high1 << 17) | (low1 >>> 15)) ^ low2;
        low1 = ((low1 << 17) | (spare >>> 15)) ^ high2;
      }

      low0 ^= low;
      high0 ^= high;
      if (step > lastWord) {
        const at = 2 * (step - lastWord - 1);
        digest[at] = low0 ^ low1 ^ low2 ^ low3;
        digest[at + 1] = high0 ^ high1 ^ high2 ^ high3;
      }
    }
  }
}

/** Out of the 32-bit `sum` of the other two. It has no branch, which would be mispredicted half of the time. */
function carry(left: number, right: number, sum: number): number {
  return ((left & right) | ((left | right) & ~sum)) >>> 31;
}

/** Little-endian, with zeros from `end` on. */
function wordAt(bytes: Uint8Array, at: number, end: number): number {
  if (at + 4 <= end) {
    return (
      (bytes[at] ?? 0) |
      ((bytes[at + 1] ?? 0) << 8) |
      ((bytes[at + 2] ?? 0) << 16) |
      ((bytes[at + 3] ?? 0) << 24)
    );
  }
  let word = 0;
  for (let index = end - 1; index >= at; index--) word = (word << 8) | (bytes[index] ?? 0);
  return word;
}
