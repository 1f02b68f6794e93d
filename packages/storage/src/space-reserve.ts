import { type Clock, type Disk, DiskError, type Logger } from '@lograft/host';

const REMEASURE_AFTER_MS = 250;
/** So that a disk at the threshold does not flap. */
const RESUME_RATIO = 1.25;

/** The share of the reserve that each kind of write must leave free. The last quarter is for Raft and small files. */
const SHARE_LEFT = {
  /** Leaders take no more once the reserve is reached, but followers must still store what is on its way. */
  records: 3 / 4,
  /** It frees more than it takes. */
  compaction: 1 / 2,
  /** Offsets, groups and the ends of transactions, without which consumers could not go on reading. */
  coordination: 1 / 4,
};

export type Purpose = keyof typeof SHARE_LEFT;

interface SpaceHost {
  readonly clock: Clock;
  readonly disk: Pick<Disk, 'freeBytes'>;
  readonly logger: Logger;
}

/**
 * Keeps logs from filling their disk. The Raft log shares it, and deleting a topic takes a write there, so a disk
 * with no room at all could never be freed. It goes by the last measurement, less what has been claimed since: an
 * append never waits for one, and never outruns it. It measures only when it is asked, and so needs no timer.
 */
export class SpaceReserve {
  /** Called when `isFull` has changed. */
  onChange: () => void = () => {};
  private freeBytes = Infinity;
  private claimedBytes = 0;
  private isLow = false;
  private measuredAtMs = -Infinity;
  private measuring: Promise<void> | undefined;

  /** With no reserve, nothing is measured and only the disk itself refuses a write. */
  constructor(
    private readonly host: SpaceHost,
    private readonly directory: string,
    private readonly reserveBytes: number,
  ) {}

  /** From when less than the reserve is free, until there is a quarter more. */
  get isFull(): boolean {
    return this.isLow;
  }

  /** Throws ENOSPC if the write would take more than its purpose may. */
  claim(sizeBytes: number, purpose: Purpose): void {
    if (this.reserveBytes === 0) return;
    const fits = this.freeBytes - sizeBytes >= this.reserveBytes * SHARE_LEFT[purpose];
    if (fits) {
      this.claimedBytes += sizeBytes;
      this.setFree(this.freeBytes - sizeBytes);
    }
    // Only now, since the write follows at once and would otherwise be counted twice.
    this.measureIfDue();
    if (!fits)
      throw new DiskError('ENOSPC', `its disk is down to log.disk.reserve.bytes (${this.reserveBytes})`);
  }

  measureIfDue(): void {
    if (this.host.clock.monotonicMs() - this.measuredAtMs > REMEASURE_AFTER_MS) void this.measure();
  }

  /** A failure leaves the last measurement standing. */
  async measure(): Promise<void> {
    if (this.reserveBytes === 0) return;
    await (this.measuring ??= this.measureNow());
  }

  private async measureNow(): Promise<void> {
    const claimedBefore = this.claimedBytes;
    const measured = await this.host.disk.freeBytes(this.directory).catch(() => undefined);
    this.measuredAtMs = this.host.clock.monotonicMs();
    this.measuring = undefined;
    // The measurement may have been taken before any of the writes that were made while it was awaited.
    if (measured !== undefined) this.setFree(measured - (this.claimedBytes - claimedBefore));
  }

  private setFree(freeBytes: number): void {
    const { directory, reserveBytes } = this;
    this.freeBytes = freeBytes;
    const isLow = freeBytes < reserveBytes * (this.isLow ? RESUME_RATIO : 1);
    if (isLow === this.isLow) return;
    this.isLow = isLow;
    const { logger } = this.host;
    const fields = { directory, freeBytes };
    if (isLow)
      logger.warn(
        fields,
        `This broker refuses producers: its disk is down to log.disk.reserve.bytes (${reserveBytes})`,
      );
    else logger.info(fields, 'This broker has room again, and takes records');
    this.onChange();
  }
}
