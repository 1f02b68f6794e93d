const TWO_TO_32 = 2 ** 32;

/** Saturates beyond 2^53, so that a client's `Long.MAX_VALUE` stays larger than every real offset or time. */
export function joinInt64(high: number, low: number): number {
  return Math.max(Number.MIN_SAFE_INTEGER, Math.min(Number.MAX_SAFE_INTEGER, high * TWO_TO_32 + low));
}

export function readInt64(bytes: Buffer, position: number): number {
  return joinInt64(bytes.readInt32BE(position), bytes.readUInt32BE(position + 4));
}

export function writeInt64(bytes: Buffer, value: number, position: number): void {
  if (!Number.isSafeInteger(value)) throw new RangeError(`${value} is not a safe integer`);
  const high = Math.floor(value / TWO_TO_32);
  bytes.writeInt32BE(high, position);
  bytes.writeUInt32BE(value - high * TWO_TO_32, position + 4);
}
