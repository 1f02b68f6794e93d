import type { EventQueue } from '../event-queue.ts';
import type { Latency, SeededRandom } from '../seeded-random.ts';
import type { Trace } from '../trace.ts';
import type { FileContent } from './file-content.ts';
import { diskError, FileTree } from './file-tree.ts';
import type { PowerLoss } from './power-loss.ts';

const DEFAULT_CAPACITY_BYTES = 2 ** 40;

/** The methods of `Disk` and `File`. `write` stands for `writeNow` too. */
export type DiskOperation =
  | 'open'
  | 'list'
  | 'makeDirectory'
  | 'syncDirectory'
  | 'rename'
  | 'remove'
  | 'size'
  | 'freeBytes'
  | 'capacityBytes'
  | 'lock'
  | 'read'
  | 'write'
  | 'sync'
  | 'truncate'
  | 'close';

interface PlannedFailure {
  readonly operation: DiskOperation;
  readonly code: string;
  readonly pathSuffix: string;
}

/** A machine's disk as a test sees it: to inspect, damage and make fail, at once and behind any process. */
export class Drive {
  latency: Latency = { minMs: 0.05, maxMs: 2 };
  syncLatency: Latency = { minMs: 0.3, maxMs: 10 };
  /** How fast written bytes reach the medium, one write after another. A sync waits for all written before it. */
  bytesPerMs = Infinity;
  /** How many files the running process has open. */
  openFiles = 0;
  tree = new FileTree();
  readonly #random: SeededRandom;
  readonly #trace: Pick<Trace, 'bytes'>;
  readonly #queue: Pick<EventQueue, 'nowMs'>;
  #busyUntilMs = 0;
  #capacityBytes: number | undefined;
  #plannedFailures: PlannedFailure[] = [];
  #stalled: readonly DiskOperation[] | 'all' = [];
  #waiting: (() => void)[] = [];

  constructor(random: SeededRandom, trace: Pick<Trace, 'bytes'>, queue: Pick<EventQueue, 'nowMs'>) {
    this.#queue = queue;
    this.#random = random;
    this.#trace = trace;
  }

  get capacityBytes(): number {
    return this.#capacityBytes ?? DEFAULT_CAPACITY_BYTES;
  }

  get freeBytes(): number {
    return Math.max(0, this.capacityBytes - this.#usedBytes());
  }

  exists(path: string): boolean {
    return this.tree.find(path) !== undefined;
  }

  list(directory: string): string[] {
    return this.tree.list(directory);
  }

  /** A copy of what a process would read. */
  read(path: string): Buffer {
    return Buffer.from(this.tree.file(path).bytes);
  }

  /** Durably creates a directory and its parents. */
  makeDirectory(directory: string): void {
    this.tree.makeDirectory(directory);
    this.tree.syncPath(directory);
  }

  /** Durably creates or replaces a file, and the directories above it. */
  write(path: string, bytes: Buffer): void {
    this.tree.makeDirectory(`${path}/..`);
    const file = this.tree.makeFile(path);
    file.truncate(0);
    file.write(Buffer.from(bytes), 0);
    file.sync(file.mark);
    this.tree.syncPath(path);
  }

  /** Durably cuts a file short. */
  cut(path: string, sizeBytes: number): void {
    const file = this.tree.file(path);
    file.truncate(sizeBytes);
    file.sync(file.mark);
  }

  /** Inverts the bits of `mask` in one byte. */
  flip(path: string, position: number, mask = 0x01): void {
    const file = this.tree.file(path);
    if (!(position >= 0 && position < file.size)) throw new RangeError(`${path} has no byte at ${position}`);
    file.flip(position, mask);
  }

  /** Durably removes a file or a tree. */
  remove(path: string): void {
    if (!this.exists(path)) return;
    this.tree.remove(path, () => true);
    this.tree.syncPath(path);
  }

  /** Leaves room for this many more bytes. A write that needs more stores what fits, and fails with ENOSPC. */
  limitSpace(freeBytes: number): void {
    this.#capacityBytes = this.#usedBytes() + freeBytes;
  }

  /** Fails the next such operation on a path with this ending. A failed write stores a prefix. */
  failNext(operation: DiskOperation, { code = 'EIO', pathSuffix = '' } = {}): void {
    this.#plannedFailures.push({ operation, code, pathSuffix });
  }

  /** Holds these operations, or all if none is named, until `heal`. `writeNow` cannot be held. */
  stall(...operations: DiskOperation[]): void {
    this.#stalled = operations.length === 0 ? 'all' : operations;
  }

  /** Ends a stall, lifts the limit on space and forgets planned failures. */
  heal(): void {
    this.#capacityBytes = undefined;
    this.#plannedFailures = [];
    this.#stalled = [];
    for (const retry of this.#waiting.splice(0)) retry();
  }

  // The rest is for the machine and the port.

  /** How long until the medium has caught up with what has been written. */
  get backlogMs(): number {
    return Math.max(0, this.#busyUntilMs - this.#queue.nowMs);
  }

  losePower(loss: PowerLoss): void {
    this.#busyUntilMs = 0;
    this.tree.losePower(loss, this.#random);
  }

  erase(): void {
    this.tree = new FileTree();
  }

  /** Says whether the operation is stalled, and if so calls `retry` when it no longer is. */
  holds(operation: DiskOperation, retry: () => void): boolean {
    if (this.#stalled !== 'all' && !this.#stalled.includes(operation)) return false;
    this.#waiting.push(retry);
    return true;
  }

  /** Uses up the failure planned for this operation, if there is one. */
  takeFailure(operation: DiskOperation, path: string): Error | undefined {
    const planned = this.#plannedFailures.find(
      (failure) => failure.operation === operation && path.endsWith(failure.pathSuffix),
    );
    if (planned === undefined) return undefined;
    this.#plannedFailures.splice(this.#plannedFailures.indexOf(planned), 1);
    return diskError(planned.code, path);
  }

  /** Stores as much as there is room for, and says whether that was all. */
  store(file: FileContent, bytes: Buffer, position: number): boolean {
    const roomBytes = this.#capacityBytes === undefined ? Infinity : file.size + this.freeBytes - position;
    const stored = roomBytes >= bytes.length ? bytes : bytes.subarray(0, Math.max(0, roomBytes));
    this.#trace.bytes(stored);
    file.write(stored, position);
    this.#busyUntilMs = Math.max(this.#busyUntilMs, this.#queue.nowMs) + stored.length / this.bytesPerMs;
    return stored.length === bytes.length;
  }

  #usedBytes(): number {
    return this.tree.files().reduce((sum, file) => sum + file.size, 0);
  }
}
