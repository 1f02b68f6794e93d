interface Segment {
  bytes: Buffer;
  readonly arrivalMs: number;
}

/** One direction of a connection: the bytes that have left the writer and not yet reached the reader. */
export class Pipe {
  sizeBytes = 0;
  /** How the writer's side ended, which the reader learns after the last byte. */
  ending: { readonly reset: boolean; readonly arrivalMs: number } | undefined;
  readonly #segments: Segment[] = [];

  constructor(readonly windowBytes: number) {}

  /** When the reader next has something to learn. */
  get nextArrivalMs(): number | undefined {
    return (this.#segments[0] ?? this.ending)?.arrivalMs;
  }

  push(bytes: Buffer, arrivalMs: number): void {
    this.#segments.push({ bytes, arrivalMs });
    this.sizeBytes += bytes.length;
  }

  /** A segment that is early waits for those before it, so bytes never change order. */
  arrivedBytes(nowMs: number): number {
    let count = 0;
    for (const { bytes, arrivalMs } of this.#segments) {
      if (arrivalMs > nowMs) break;
      count += bytes.length;
    }
    return count;
  }

  take(into: Buffer): void {
    let filled = 0;
    for (let first = this.#segments[0]; first && filled < into.length; first = this.#segments[0]) {
      const copied = first.bytes.copy(into, filled);
      filled += copied;
      if (copied === first.bytes.length) this.#segments.shift();
      else first.bytes = first.bytes.subarray(copied);
    }
    this.sizeBytes -= filled;
  }

  /** Loses all but the first `sizeBytes`. */
  truncate(sizeBytes: number): void {
    for (let last = this.#segments.at(-1); last && this.sizeBytes > sizeBytes; last = this.#segments.at(-1)) {
      const lost = Math.min(last.bytes.length, this.sizeBytes - sizeBytes);
      this.sizeBytes -= lost;
      if (lost === last.bytes.length) this.#segments.pop();
      else last.bytes = last.bytes.subarray(0, -lost);
    }
  }
}
