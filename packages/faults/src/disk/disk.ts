import type { DirectoryLock, Disk, File } from '@lograft/host';
import type { Incarnation } from '../incarnation.ts';
import type { SeededRandom } from '../seeded-random.ts';
import { DiskRequests } from './disk-requests.ts';
import type { DiskOperation, Drive } from './drive.ts';
import { FileContent } from './file-content.ts';
import { type Directory, diskError, type FileTree } from './file-tree.ts';
import { type DiskAccess, SimulatedFile } from './file.ts';

/** One process's way to its machine's drive. Its locks and open files die with it. */
export class SimulatedDisk implements Disk {
  readonly #access: DiskAccess;
  readonly #tree: FileTree;
  readonly #locks = new Map<Directory, DirectoryLock>();

  constructor(drive: Drive, incarnation: Incarnation, random: SeededRandom) {
    this.#access = { drive, incarnation, random, requests: new DiskRequests(drive, incarnation, random) };
    this.#tree = drive.tree;
    incarnation.onExit(() => {
      drive.openFiles = 0;
    });
  }

  open(path: string, mode: 'read' | 'write'): Promise<File> {
    return this.#submit('open', path, () => {
      const content = mode === 'write' ? this.#tree.makeFile(path) : this.#tree.file(path);
      return new SimulatedFile(this.#access, content, path, mode);
    });
  }

  list(directory: string): Promise<string[]> {
    return this.#submit('list', directory, () => this.#tree.list(directory));
  }

  makeDirectory(directory: string): Promise<void> {
    return this.#submit('makeDirectory', directory, () => this.#tree.makeDirectory(directory));
  }

  syncDirectory(directory: string): Promise<void> {
    const { mark } = this.#tree;
    return this.#submit('syncDirectory', directory, () =>
      this.#tree.sync(this.#tree.directory(directory), mark),
    );
  }

  rename(from: string, to: string): Promise<void> {
    return this.#submit('rename', to, () => this.#tree.rename(from, to));
  }

  remove(path: string): Promise<void> {
    const { requests, random } = this.#access;
    return requests.submit({
      operation: 'remove',
      path,
      perform: () => this.#tree.remove(path, () => true),
      interrupted: () => this.#tree.remove(path, () => !random.oneIn(3)),
    });
  }

  size(path: string): Promise<number | undefined> {
    return this.#submit('size', path, () => {
      const inode = this.#tree.find(path);
      return inode instanceof FileContent ? inode.size : inode && 0;
    });
  }

  freeBytes(directory: string): Promise<number> {
    return this.#submit('freeBytes', directory, () => {
      this.#tree.directory(directory);
      return this.#access.drive.freeBytes;
    });
  }

  capacityBytes(directory: string): Promise<number> {
    return this.#submit('capacityBytes', directory, () => {
      this.#tree.directory(directory);
      return this.#access.drive.capacityBytes;
    });
  }

  lock(path: string): Promise<DirectoryLock> {
    return this.#submit('lock', path, () => {
      const directory = this.#tree.directory(path);
      if (this.#locks.has(directory)) throw diskError('ELOCKED', path);
      const lock: DirectoryLock = {
        release: () =>
          this.#submit('close', path, () => {
            if (this.#locks.get(directory) === lock) this.#locks.delete(directory);
          }),
      };
      this.#locks.set(directory, lock);
      return lock;
    });
  }

  #submit<Result>(operation: DiskOperation, path: string, perform: () => Result): Promise<Result> {
    return this.#access.requests.submit({ operation, path, perform });
  }
}
