import { AddEntries, Status } from '../bookie-apis.ts';
import type { BookieLink, LinkHost } from './bookie-link.ts';

const MAX_REQUEST_BYTES = 1024 * 1024;
const MAX_REQUEST_ENTRIES = 4096;
/** More than a request with one entry adds to it. */
export const ADD_OVERHEAD_BYTES = 100;
/** Entries that were confirmed without a slow bookie are held for it only up to this. */
const MAX_LAG_BYTES = 32 * 1024 * 1024;
const PROBE_INTERVAL_MS = 200;

export interface Add {
  readonly bytes: Buffer;
  readonly isRecovery: boolean;
  readonly usesReserve: boolean;
  /** Called once, and never synchronously. */
  onAnswer(status: number): void;
}

/** The entries on their way to one bookie, from all of this node's ledgers. Those of one turn share a request. */
export class AddQueue {
  private waiting: Add[] = [];
  private backlogBytes = 0;
  private hasFailed = false;
  private nextProbeMs = 0;

  constructor(
    private readonly host: LinkHost,
    private readonly link: BookieLink,
    private readonly storeId: string,
    private readonly writers: {
      readonly unconfirmedBytes: number;
      readonly config: { readonly maxRequestBytes: number };
    },
  ) {}

  /** False from a failure until the bookie says that it takes entries. Asking is what has it probed. */
  isReachable(): boolean {
    if (this.hasFailed && this.host.clock.monotonicMs() >= this.nextProbeMs)
      this.probe().catch(this.host.fail);
    return !this.hasFailed;
  }

  add(add: Add): void {
    if (this.waiting.push(add) === 1) this.host.clock.endOfTurn(() => this.flush());
  }

  private flush(): void {
    if (this.backlogBytes - this.writers.unconfirmedBytes > MAX_LAG_BYTES) this.link.reset();
    // A bookie closes the connection at a request over its limit, and would again at every retry.
    const maxBytes = Math.min(MAX_REQUEST_BYTES, this.writers.config.maxRequestBytes / 2);
    let adds: Add[] = [];
    let sizeBytes = 0;
    for (const [place, add] of this.waiting.entries()) {
      adds.push(add);
      sizeBytes += add.bytes.length;
      const nextBytes = this.waiting[place + 1]?.bytes.length ?? Infinity;
      if (sizeBytes + nextBytes <= maxBytes && adds.length < MAX_REQUEST_ENTRIES) continue;
      this.send(adds, sizeBytes).catch(this.host.fail);
      [adds, sizeBytes] = [[], 0];
    }
    this.waiting = [];
  }

  private async send(adds: readonly Add[], sizeBytes: number): Promise<void> {
    this.backlogBytes += sizeBytes;
    const reply = await this.link.request(AddEntries, { storeId: this.storeId, entries: adds });
    this.backlogBytes -= sizeBytes;
    for (const [place, add] of adds.entries()) {
      const status = reply?.statuses[place] ?? Status.UNKNOWN;
      if (status === Status.UNKNOWN && !this.hasFailed) {
        this.hasFailed = true;
        this.nextProbeMs = this.host.clock.monotonicMs() + PROBE_INTERVAL_MS;
      }
      add.onAnswer(status);
    }
  }

  private async probe(): Promise<void> {
    this.nextProbeMs = Infinity;
    const reply = await this.link.request(AddEntries, { storeId: this.storeId, entries: [] });
    this.hasFailed = reply?.isWritable !== true;
    this.nextProbeMs = this.host.clock.monotonicMs() + PROBE_INTERVAL_MS;
  }
}
