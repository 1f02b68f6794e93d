import { crc32 } from 'node:zlib';
import type { QueuedEvent } from './event-queue.ts';

export interface LogLine {
  readonly timeMs: number;
  readonly machine: string;
  readonly level: 'debug' | 'info' | 'warn' | 'error';
  readonly message: string;
  readonly fields: Readonly<Record<string, unknown>>;
}

const KEPT_LINES = 50_000;
const FNV_PRIME = 0x01000193;

/** What happened in a run: the newest log lines, and a digest of every event and of every byte stored or sent. */
export class Trace {
  readonly lines: LogLine[] = [];
  eventCount = 0;
  #eventsHash = 0;
  #bytesHash = 0;

  get hash(): string {
    return [this.#eventsHash, this.#bytesHash]
      .map((half) => (half >>> 0).toString(16).padStart(8, '0'))
      .join('');
  }

  event({ dueMs, sequence }: QueuedEvent): void {
    this.eventCount++;
    this.#eventsHash = Math.imul(this.#eventsHash ^ sequence, FNV_PRIME);
    this.#eventsHash = Math.imul(this.#eventsHash ^ (dueMs * 1024), FNV_PRIME);
  }

  bytes(bytes: Buffer): void {
    if (bytes.length > 0) this.#bytesHash = crc32(bytes, this.#bytesHash);
  }

  log(line: LogLine): void {
    if (this.lines.push(line) === 2 * KEPT_LINES) this.lines.splice(0, KEPT_LINES);
  }

  /** The last `count` log lines, as text. */
  tail(count: number): string {
    return this.lines
      .slice(Math.max(0, this.lines.length - count))
      .map(formatLine)
      .join('\n');
  }
}

function formatLine({ timeMs, machine, level, message, fields }: LogLine): string {
  const details = JSON.stringify(fields, (_key, value: unknown) =>
    value instanceof Error || typeof value === 'bigint' ? String(value) : value,
  );
  const line = `${timeMs.toFixed(3).padStart(12)} ${machine} ${level} ${message}`;
  return details === '{}' ? line : `${line} ${details}`;
}
