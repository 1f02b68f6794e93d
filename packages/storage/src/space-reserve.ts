import { type Clock, type Disk, DiskError } from '@lograft/host';

const REMEASURE_AFTER_MS = 250;

/**
 * Refuses appends before they fill the disk. The Raft log shares it, and deleting a topic takes a write there, so
 * a disk with no room at all could never be freed.
 */
export class SpaceReserve {
  private freeBytes = Infinity;
  private measuredAtMs = -Infinity;
  private measuring: Promise<void> | undefined;

  constructor(
    private readonly host: { readonly clock: Clock; readonly disk: Pick<Disk, 'freeBytes'> },
    private readonly directory: string,
    private readonly reserveBytes: number,
  ) {}

  /** Goes by the last measurement, less what has been claimed since, so that an append never waits for one. */
  claim(sizeBytes: number, floorBytes = this.reserveBytes): void {
    if (this.reserveBytes === 0) return;
    if (this.host.clock.monotonicMs() - this.measuredAtMs > REMEASURE_AFTER_MS) void this.measure();
    if (this.freeBytes - sizeBytes < floorBytes) {
      throw new DiskError('ENOSPC', `its disk is down to log.disk.reserve.bytes (${this.reserveBytes})`);
    }
    this.freeBytes -= sizeBytes;
  }

  /** A write that will free more than it takes may use half of the reserve. */
  claimToFree(sizeBytes: number): void {
    this.claim(sizeBytes, this.reserveBytes / 2);
  }

  /** A failure leaves the last measurement standing. */
  async measure(): Promise<void> {
    if (this.reserveBytes === 0) return;
    await (this.measuring ??= this.measureNow());
  }

  private async measureNow(): Promise<void> {
    this.freeBytes = await this.host.disk.freeBytes(this.directory).catch(() => this.freeBytes);
    this.measuredAtMs = this.host.clock.monotonicMs();
    this.measuring = undefined;
  }
}
