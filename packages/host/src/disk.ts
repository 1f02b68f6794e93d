/** Every failure of a `Disk` or a `File`. `code` is the POSIX name: ENOENT, ENOSPC, EIO and so on. */
export class DiskError extends Error {
  override readonly name = 'DiskError';

  constructor(
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/**
 * An open file. The caller leaves a buffer alone until the call that took it settles, keeps one write in
 * flight at a time, and closes the file only when it is idle. A failed write may have stored any prefix.
 */
export interface File {
  /** Fills `into` unless the file ends first, and gives the number of bytes read. */
  read(into: Buffer, position: number): Promise<number>;
  write(chunks: readonly Buffer[], position: number): Promise<void>;
  /** Writes to the page cache before it returns, sparing an append the trip through the thread pool. */
  writeNow(bytes: Buffer, position: number): void;
  /** Makes durable the size and the writes that finished before the call. A failure must never be retried. */
  sync(): Promise<void>;
  truncate(sizeBytes: number): Promise<void>;
  size(): Promise<number>;
  close(): Promise<void>;
}

export interface DirectoryLock {
  release(): Promise<void>;
}

/** Paths are joined with `/`. A created, renamed or removed name is durable only after `syncDirectory`. */
export interface Disk {
  /** `write` also reads, creates a missing file, and keeps what an existing one holds. */
  open(path: string, mode: 'read' | 'write'): Promise<File>;
  /** The names in a directory, sorted. */
  list(directory: string): Promise<string[]>;
  /** Creates missing parents too, and accepts a directory that exists. Only this account can enter a new private one. */
  makeDirectory(directory: string, options?: { readonly isPrivate: boolean }): Promise<void>;
  syncDirectory(directory: string): Promise<void>;
  /** Atomic, and replaces a file at `to`. */
  rename(from: string, to: string): Promise<void>;
  /** Removes a file or a whole tree, and accepts a path that does not exist. */
  remove(path: string): Promise<void>;
  /** A file's size, or undefined if there is none. */
  size(path: string): Promise<number | undefined>;
  freeBytes(directory: string): Promise<number>;
  /** The size of the file system that holds the directory. */
  capacityBytes(directory: string): Promise<number>;
  /** Fails with ELOCKED while a live process holds the directory. A dead one's lock is taken over. */
  lock(directory: string): Promise<DirectoryLock>;
}
