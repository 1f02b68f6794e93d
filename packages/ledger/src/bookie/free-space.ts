import type { Host } from '@lograft/host';
import type { BookieConfig } from './config.ts';
import { ignoreDiskError } from './failures.ts';

/** So that a disk at the threshold does not flap. */
const RESUME_RATIO = 1.25;

/** Decides when a bookie is read-only. It measures only when it is asked or written to, and so needs no timer. */
export class FreeSpace {
  private readonly freeByDirectory = new Map<string, number>();
  private isLow = false;
  private measuredAtMs = -Infinity;
  private measuring: Promise<void> | undefined;
  /** How much may be written before it is time to measure again. */
  private allowanceBytes = 0;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'disk' | 'logger' | 'fail'>,
    private readonly config: BookieConfig,
    /** What is in the journal, and still needs room in a ledger directory. */
    private readonly unflushedBytes: () => number,
  ) {}

  get isReadOnly(): boolean {
    const isStale = this.host.clock.monotonicMs() - this.measuredAtMs >= this.config.upkeepIntervalMs;
    if (isStale || this.allowanceBytes < 0) this.measure().catch(this.host.fail);
    return this.isLow;
  }

  get freeBytes(): number {
    return this.config.ledgerDirectories.reduce((sum, directory) => sum + this.freeIn(directory), 0);
  }

  get roomiestDirectory(): string {
    return this.config.ledgerDirectories.reduce((best, each) =>
      this.freeIn(each) > this.freeIn(best) ? each : best,
    );
  }

  freeIn(directory: string): number {
    return this.freeByDirectory.get(directory) ?? 0;
  }

  async capacityBytes(): Promise<number> {
    const sizes = await Promise.all(
      this.config.ledgerDirectories.map((each) => this.host.disk.capacityBytes(each).catch(ignoreDiskError)),
    );
    return sizes.reduce((sum: number, size) => sum + (size ?? 0), 0);
  }

  claim(sizeBytes: number): void {
    this.allowanceBytes -= sizeBytes;
  }

  /** A write has failed for want of room. */
  noteFull(): void {
    this.setLow(true);
  }

  /** A failure leaves a directory's last measurement standing. */
  measure(): Promise<void> {
    return (this.measuring ??= this.measureAll().finally(() => (this.measuring = undefined)));
  }

  private async measureAll(): Promise<void> {
    const { journalDirectory, ledgerDirectories, diskReserveBytes } = this.config;
    await Promise.all(
      [journalDirectory, ...ledgerDirectories].map(async (directory) => {
        const freeBytes = await this.host.disk.freeBytes(directory).catch(ignoreDiskError);
        if (freeBytes !== undefined) this.freeByDirectory.set(directory, freeBytes);
      }),
    );
    const roomBytes = Math.min(
      this.freeIn(journalDirectory),
      this.freeIn(this.roomiestDirectory) - this.unflushedBytes(),
    );
    this.setLow(roomBytes <= diskReserveBytes * (this.isLow ? RESUME_RATIO : 1));
    // An entry takes room twice where the journal shares a disk, and more arrive while it is measured.
    this.allowanceBytes = Math.max(0, roomBytes - diskReserveBytes) / 4;
    this.measuredAtMs = this.host.clock.monotonicMs();
  }

  private setLow(isLow: boolean): void {
    if (isLow === this.isLow) return;
    this.isLow = isLow;
    const { logger } = this.host;
    if (isLow) logger.warn({}, 'This bookie is read-only: its disk is down to bookie.disk.reserve.bytes');
    else logger.info({}, 'This bookie has room again, and takes entries');
  }
}
