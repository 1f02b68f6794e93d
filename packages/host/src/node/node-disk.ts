import { readSync, writeSync } from 'node:fs';
import fs, { constants, type FileHandle } from 'node:fs/promises';
import { type DirectoryLock, type Disk, DiskError, type File } from '../disk.ts';
import { messageOf } from '../errors.ts';
import { withoutFirstBytes } from './chunks.ts';
import { LOCK_PREFIX, lockDirectory } from './directory-lock.ts';
import type { Lifetime } from './lifetime.ts';
import { memoryBytes } from './machine-limits.ts';
import { PageCache, RecentAppends } from './page-cache.ts';

function toDiskError(error: unknown): DiskError {
  if (error instanceof DiskError) return error;
  return new DiskError((error as NodeJS.ErrnoException).code ?? 'EIO', messageOf(error), { cause: error });
}

function perform<T>(lifetime: Lifetime, start: () => Promise<T>): Promise<T> {
  return lifetime.perform(() => start().catch((error: unknown) => Promise.reject(toDiskError(error))));
}

function requireProgress(bytesWritten: number): number {
  if (bytesWritten === 0) throw new DiskError('EIO', 'the disk took none of a write');
  return bytesWritten;
}

class NodeFile implements File {
  private readonly abandon = (): void => void this.handle.close().catch(() => {});

  constructor(
    private readonly lifetime: Lifetime,
    private readonly handle: FileHandle,
    private readonly appends: RecentAppends,
  ) {
    lifetime.own(this.abandon);
  }

  read(into: Buffer, position: number): Promise<number> {
    return perform(this.lifetime, async () => {
      const isInline = this.handle.fd !== -1 && this.appends.mayReadInline(position, into.length);
      let filled = isInline ? readSync(this.handle.fd, into, 0, into.length, position) : 0;
      while (filled < into.length) {
        const { bytesRead } = await this.handle.read(into, filled, into.length - filled, position + filled);
        if (bytesRead === 0) break;
        filled += bytesRead;
      }
      return filled;
    });
  }

  write(chunks: readonly Buffer[], position: number): Promise<void> {
    return perform(this.lifetime, async () => {
      let written = 0;
      for (
        let rest = withoutFirstBytes(chunks, 0);
        rest.length > 0;
        rest = withoutFirstBytes(chunks, written)
      ) {
        written += requireProgress((await this.handle.writev(rest, position + written)).bytesWritten);
      }
    });
  }

  writeNow(bytes: Buffer, position: number): void {
    if (this.lifetime.hasEnded) return;
    if (this.handle.fd === -1) throw new DiskError('EBADF', 'the file is closed');
    try {
      for (let written = 0; written < bytes.length;) {
        const count = writeSync(this.handle.fd, bytes, written, bytes.length - written, position + written);
        written += requireProgress(count);
      }
    } catch (error) {
      throw toDiskError(error);
    }
    this.appends.add(position, bytes.length);
  }

  sync(): Promise<void> {
    return perform(this.lifetime, () => this.handle.datasync());
  }

  truncate(sizeBytes: number): Promise<void> {
    return perform(this.lifetime, () => this.handle.truncate(sizeBytes));
  }

  size(): Promise<number> {
    return perform(this.lifetime, async () => (await this.handle.stat()).size);
  }

  close(): Promise<void> {
    this.lifetime.disown(this.abandon);
    return perform(this.lifetime, () => this.handle.close());
  }
}

export class NodeDisk implements Disk {
  private readonly pageCache = new PageCache(memoryBytes() / 8);

  constructor(private readonly lifetime: Lifetime) {}

  open(path: string, mode: 'read' | 'write'): Promise<File> {
    // Not append mode, in which Linux ignores a write's position.
    const flags = mode === 'read' ? constants.O_RDONLY : constants.O_RDWR | constants.O_CREAT;
    return perform(
      this.lifetime,
      async () => new NodeFile(this.lifetime, await fs.open(path, flags), new RecentAppends(this.pageCache)),
    );
  }

  list(directory: string): Promise<string[]> {
    return perform(this.lifetime, async () =>
      (await fs.readdir(directory)).filter((name) => !name.startsWith(LOCK_PREFIX)).sort(),
    );
  }

  makeDirectory(directory: string, { isPrivate = false } = {}): Promise<void> {
    return perform(this.lifetime, async () => {
      await fs.mkdir(directory, { recursive: true, mode: isPrivate ? 0o700 : 0o777 });
    });
  }

  syncDirectory(directory: string): Promise<void> {
    return perform(this.lifetime, async () => {
      // Windows cannot open a directory to sync it; NTFS journals names itself.
      if (process.platform === 'win32') return;
      const handle = await fs.open(directory, 'r');
      await handle.sync().finally(() => handle.close());
    });
  }

  rename(from: string, to: string): Promise<void> {
    return perform(this.lifetime, () => fs.rename(from, to));
  }

  remove(path: string): Promise<void> {
    return perform(this.lifetime, () => fs.rm(path, { recursive: true, force: true }));
  }

  size(path: string): Promise<number | undefined> {
    return perform(this.lifetime, () =>
      fs.stat(path).then(
        ({ size }) => size,
        (error: NodeJS.ErrnoException) => (error.code === 'ENOENT' ? undefined : Promise.reject(error)),
      ),
    );
  }

  freeBytes(directory: string): Promise<number> {
    return perform(this.lifetime, async () => {
      const { bavail, bsize } = await fs.statfs(directory);
      return bavail * bsize;
    });
  }

  capacityBytes(directory: string): Promise<number> {
    return perform(this.lifetime, async () => {
      const { blocks, bsize } = await fs.statfs(directory);
      return blocks * bsize;
    });
  }

  lock(directory: string): Promise<DirectoryLock> {
    return perform(this.lifetime, async () => {
      const unlock = await lockDirectory(directory);
      // An ended node's last writes may still be on their way, and must not reach the directory's next owner.
      const abandon = (): void => this.lifetime.whenIdle(unlock);
      this.lifetime.own(abandon);
      return {
        release: async () => {
          this.lifetime.disown(abandon);
          unlock();
        },
      };
    });
  }
}
