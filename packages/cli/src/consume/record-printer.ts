import type { ConsumedRecord, Consumer } from '@lograft/client';
import { print } from '../output.ts';

const CHUNK_BYTES = 256 * 1024;
/** Stands for a record's other columns, so that empty records fill a chunk too. */
const RECORD_OVERHEAD_BYTES = 64;

interface Limits {
  readonly maxCount: number;
  /** Time spent waiting for the output to be read does not count. */
  readonly idleTimeoutMs: number | undefined;
}

/** Prints in one write the records that arrive together, and reads no more until that write is done. */
export class RecordPrinter {
  /** How many records have been handed to the output. */
  count = 0;
  #waiting: ConsumedRecord[] = [];
  #waitingBytes = 0;
  #writing: Promise<void> | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly format: (records: readonly ConsumedRecord[]) => Buffer,
    private readonly limits: Limits,
  ) {}

  async printAll(consumer: Consumer): Promise<void> {
    const { maxCount, idleTimeoutMs } = this.limits;
    if (maxCount === 0) return;
    const stop = (): void => void consumer.close();
    if (idleTimeoutMs !== undefined) {
      this.#idleTimer = setTimeout(() => {
        if (this.#writing === undefined && this.#waiting.length === 0) stop();
      }, idleTimeoutMs);
    }
    try {
      for await (const record of consumer) {
        if (this.#writing !== undefined) await this.#writing;
        this.#waiting.push(record);
        this.#waitingBytes += RECORD_OVERHEAD_BYTES + (record.key?.length ?? 0) + (record.value?.length ?? 0);
        if (this.count + this.#waiting.length === maxCount) break;
        if (this.#waitingBytes >= CHUNK_BYTES) await this.#flush();
        // A failed write stays in `#writing`, so the last flush reports it.
        else if (this.#waiting.length === 1) setImmediate(() => void this.#flush().catch(stop));
      }
    } finally {
      await this.#flush().finally(() => clearTimeout(this.#idleTimer));
    }
  }

  async #flush(): Promise<void> {
    if (this.#waiting.length > 0) {
      this.count += this.#waiting.length;
      this.#writing = print(this.format(this.#waiting)).then(() => {
        this.#writing = undefined;
        this.#idleTimer?.refresh();
      });
      this.#waiting = [];
      this.#waitingBytes = 0;
    }
    await this.#writing;
  }
}
