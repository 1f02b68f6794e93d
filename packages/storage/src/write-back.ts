// Bounds a node's unsynced bytes. Appends are synchronous, and the kernel stalls a writer that is too far ahead
// of the disk, which here would be the whole event loop: better that producers wait first.
import { DiskError, type Host, type Timer } from '@lograft/host';

/** More would fill the thread pool, and Raft's small syncs would queue behind these large ones. */
const MAX_BACKGROUND_SYNCS = 2;
/** How many logs are compared to choose one for a sync. */
const MAX_CANDIDATES = 256;
const RETRY_DELAY_MS = 1000;

export interface Syncable {
  readonly unsyncedBytes: number;
  syncInBackground(): Promise<void>;
}

/** Room set aside for a writer that has waited, so that others cannot take it first. */
export interface Reservation {
  readonly isHeld: boolean;
  /** Harmless the second time. */
  release(): void;
}

export class WriteBack {
  private unsyncedBytes = 0;
  private reservedBytes = 0;
  private readonly dirty = new Set<Syncable>();
  /** Only while pressed: an iterator that stands still keeps alive every table that its set has since had. */
  private candidates: Iterator<Syncable, undefined> | undefined;
  private readonly requested = new Set<Syncable>();
  private readonly running = new Set<Syncable>();
  private readonly waiting: (() => void)[] = [];
  private pause: Timer | undefined;
  private isStopped = false;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'logger'>,
    private readonly maxUnsyncedBytes: number,
    private readonly fail: (error: unknown) => void,
  ) {}

  /** Stays true once stopped, which sends every writer to find out why. */
  get isFull(): boolean {
    return this.isStopped || this.unsyncedBytes + this.reservedBytes >= this.maxUnsyncedBytes;
  }

  /** Follows a change in the log's `unsyncedBytes`. */
  account(log: Syncable, deltaBytes: number): void {
    this.unsyncedBytes += deltaBytes;
    if (log.unsyncedBytes === 0) this.dirty.delete(log);
    else if (log.unsyncedBytes === deltaBytes) this.dirty.add(log);
    if (!this.isPressed) this.candidates = undefined;
    if (deltaBytes < 0) this.admit();
    else if (this.isPressed) this.startSyncs();
  }

  /** Asks for a sync of this log, however few bytes are waiting. */
  request(log: Syncable): void {
    this.requested.add(log);
    this.startSyncs();
  }

  /** Waits for room, first come first served. */
  reserve(sizeBytes: number): Promise<Reservation> {
    return new Promise((resolve) => {
      this.waiting.push(() => {
        this.reservedBytes += sizeBytes;
        const reservation = {
          isHeld: true,
          release: (): void => {
            if (!reservation.isHeld) return;
            reservation.isHeld = false;
            this.reservedBytes -= sizeBytes;
            this.admit();
          },
        };
        resolve(reservation);
      });
      this.admit();
    });
  }

  /** Starts no more syncs, and keeps nobody waiting. */
  stop(): void {
    this.isStopped = true;
    this.pause?.cancel();
    this.admit();
  }

  private get isPressed(): boolean {
    return this.unsyncedBytes >= this.maxUnsyncedBytes / 2;
  }

  private admit(): void {
    while (this.waiting.length > 0 && (this.isStopped || !this.isFull)) this.waiting.shift()?.();
  }

  private startSyncs(): void {
    while (this.running.size < MAX_BACKGROUND_SYNCS && this.pause === undefined && !this.isStopped) {
      const log = this.choose();
      if (log === undefined) return;
      this.requested.delete(log);
      this.running.add(log);
      this.sync(log).catch(this.fail);
    }
  }

  private choose(): Syncable | undefined {
    for (const log of this.requested) if (!this.running.has(log)) return log;
    if (!this.isPressed) return undefined;
    let biggest: Syncable | undefined;
    for (let remaining = Math.min(this.dirty.size, MAX_CANDIDATES); remaining > 0; remaining--) {
      const log = this.nextCandidate();
      if (log && log.unsyncedBytes > (biggest?.unsyncedBytes ?? 0) && !this.running.has(log)) biggest = log;
    }
    return biggest;
  }

  /** Round and round, so that every log gets its turn to be looked at. */
  private nextCandidate(): Syncable | undefined {
    return this.candidates?.next().value ?? (this.candidates = this.dirty.values()).next().value;
  }

  private async sync(log: Syncable): Promise<void> {
    try {
      await log.syncInBackground();
    } catch (error) {
      // A sync that failed has stopped us already. This one never began, for want of a file descriptor, say.
      if (this.isStopped) return;
      if (!(error instanceof DiskError)) throw error;
      this.host.logger.warn({ cause: error.message }, 'Could not start a sync; trying again shortly');
      this.requested.add(log);
      this.pause ??= this.host.clock.after(RETRY_DELAY_MS, () => {
        this.pause = undefined;
        this.startSyncs();
      });
    } finally {
      this.running.delete(log);
    }
    this.startSyncs();
  }
}
