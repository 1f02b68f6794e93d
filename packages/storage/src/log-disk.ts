// The disk as logs use it, with two rules added: only so many files are open, and no sync follows a failed one.
import { type Disk, DiskError, type File, invariant } from '@lograft/host';
import { LRUCache } from 'lru-cache';
import { LogClosedError } from './errors.ts';

export class LogDisk implements Omit<Disk, 'freeBytes' | 'capacityBytes' | 'lock'> {
  /** Open files that nobody is using. Only these are ever closed to make room. */
  readonly idle: LRUCache<SharedFile, SharedFile>;
  private readonly waiting: (() => void)[] = [];
  private freeSlots: number;
  private evictions = 0;
  private failure: { readonly error: unknown } | undefined;

  constructor(
    private readonly disk: Disk,
    maxOpenFiles: number,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.freeSlots = maxOpenFiles;
    // By size, because `max` would allocate for every slot at once.
    this.idle = new LRUCache({ maxSize: maxOpenFiles, sizeCalculation: () => 1 });
  }

  /** Whether somebody waits to open a file, and nothing is being closed for them. */
  get isContended(): boolean {
    return this.waiting.length > this.evictions;
  }

  /** Waits its turn for a slot. So that this cannot deadlock, nobody opens a file while using another. */
  async open(path: string, mode: 'read' | 'write'): Promise<File> {
    // A log that has just been found writable must keep its file until the running code is done.
    await Promise.resolve();
    await this.takeSlot();
    const file = await this.disk.open(path, mode).catch((error: unknown) => {
      this.freeSlot();
      throw error;
    });
    return {
      read: (into, position) => file.read(into, position),
      write: (chunks, position) => file.write(chunks, position),
      writeNow: (bytes, position) => file.writeNow(bytes, position),
      sync: () => this.syncOnce(() => file.sync()),
      truncate: (sizeBytes) => file.truncate(sizeBytes),
      size: () => file.size(),
      close: () => file.close().finally(() => this.freeSlot()),
    };
  }

  /** Opens a file for one task. */
  async withFile<Result>(path: string, task: (file: File) => Promise<Result>): Promise<Result> {
    const file = await this.open(path, 'write');
    try {
      return await task(file);
    } finally {
      await file.close();
    }
  }

  syncDirectory(directory: string): Promise<void> {
    return this.syncOnce(() => this.disk.syncDirectory(directory));
  }

  list(directory: string): Promise<string[]> {
    return this.disk.list(directory);
  }

  makeDirectory(directory: string): Promise<void> {
    return this.disk.makeDirectory(directory);
  }

  rename(from: string, to: string): Promise<void> {
    return this.disk.rename(from, to);
  }

  remove(path: string): Promise<void> {
    return this.disk.remove(path);
  }

  size(path: string): Promise<number | undefined> {
    return this.disk.size(path);
  }

  /** Gives up on the disk, because what it holds is no longer known. Only the first failure is reported. */
  fail(error: unknown): void {
    if (this.failure !== undefined) return;
    this.failure = { error };
    this.onFailure(error);
  }

  throwIfFailed(): void {
    if (this.failure !== undefined) throw this.failure.error;
  }

  makeRoom(): void {
    while (this.isContended) {
      const victim = this.idle.pop();
      if (victim === undefined) return;
      this.evictions += 1;
      victim
        .close()
        .finally(() => {
          this.evictions -= 1;
          this.makeRoom();
        })
        .catch((error: unknown) => this.fail(error));
    }
  }

  private async syncOnce(sync: () => Promise<void>): Promise<void> {
    // Linux marks the pages clean when a sync fails, so a second one would report a false success.
    this.throwIfFailed();
    try {
      await sync();
    } catch (error) {
      const neverBegan = error instanceof DiskError && (error.code === 'EMFILE' || error.code === 'ENFILE');
      if (!neverBegan) this.fail(error);
      throw error;
    }
  }

  private takeSlot(): Promise<void> {
    return new Promise((resolve) => {
      if (this.freeSlots > 0) {
        this.freeSlots -= 1;
        resolve();
      } else {
        this.waiting.push(resolve);
        this.makeRoom();
      }
    });
  }

  private freeSlot(): void {
    const next = this.waiting.shift();
    if (next === undefined) this.freeSlots += 1;
    else next();
  }
}

/** A file that is opened when needed, and stays open until another needs its slot. */
export class SharedFile {
  private file: File | undefined;
  private opening: Promise<File> | undefined;
  private closing: Promise<void> | undefined;
  private users = 0;
  private isRetired = false;
  private readonly idleWaiters: (() => void)[] = [];

  constructor(
    private readonly disk: LogDisk,
    readonly path: string,
  ) {}

  get isOpen(): boolean {
    return this.file !== undefined;
  }

  writeNow(bytes: Buffer, position: number): void {
    invariant(this.file !== undefined, 'a file is open when it is appended to');
    // Marks it as recently used.
    this.disk.idle.get(this);
    this.file.writeNow(bytes, position);
  }

  read(into: Buffer, position: number): Promise<number> {
    return this.use((file) => file.read(into, position));
  }

  async use<Result>(task: (file: File) => Promise<Result>): Promise<Result> {
    const file = await this.acquire();
    try {
      return await task(file);
    } finally {
      this.release();
    }
  }

  /** Keeps the file open until `release`. */
  async acquire(): Promise<File> {
    // Users that overlap for ever would otherwise keep the slot from those who wait for one.
    if (this.isOpen && this.disk.isContended) await this.whenIdle();
    if (this.isRetired) throw new LogClosedError(this.path);
    this.users += 1;
    this.disk.idle.delete(this);
    try {
      return this.file ?? (await (this.opening ??= this.open()));
    } catch (error) {
      this.release();
      throw error;
    }
  }

  release(): void {
    this.users -= 1;
    if (this.users > 0) return;
    if (this.isOpen) this.disk.idle.set(this, this);
    this.disk.makeRoom();
    for (const wake of this.idleWaiters.splice(0)) wake();
  }

  /** Closes for good, once those who are using the file have finished. */
  async retire(): Promise<void> {
    this.isRetired = true;
    await this.whenIdle();
    await this.close();
  }

  /** Only while idle. */
  async close(): Promise<void> {
    this.disk.idle.delete(this);
    this.closing = this.file?.close() ?? this.closing;
    this.file = undefined;
    await this.closing;
  }

  private async open(): Promise<File> {
    try {
      await this.closing;
      this.file = await this.disk.open(this.path, 'write');
      return this.file;
    } finally {
      this.opening = undefined;
    }
  }

  private whenIdle(): Promise<void> {
    return this.users === 0 ? Promise.resolve() : new Promise((resolve) => this.idleWaiters.push(resolve));
  }
}
