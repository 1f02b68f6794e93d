import { type File, InvariantError } from '@lograft/host';
import type { Incarnation } from '../incarnation.ts';
import type { SeededRandom } from '../seeded-random.ts';
import type { DiskRequest, DiskRequests } from './disk-requests.ts';
import type { Drive } from './drive.ts';
import type { FileContent } from './file-content.ts';
import { diskError } from './file-tree.ts';

export interface DiskAccess {
  readonly drive: Drive;
  readonly incarnation: Incarnation;
  readonly random: SeededRandom;
  readonly requests: DiskRequests;
}

/** An open file. A caller that breaks the port's rules fails its process, so that no `catch` can hide it. */
export class SimulatedFile implements File {
  readonly #access: DiskAccess;
  readonly #content: FileContent;
  readonly #path: string;
  readonly #writable: boolean;
  #open = true;
  #inFlight = 0;
  #writing = false;

  constructor(access: DiskAccess, content: FileContent, path: string, mode: 'read' | 'write') {
    this.#access = access;
    this.#content = content;
    this.#path = path;
    this.#writable = mode === 'write';
    access.drive.openFiles++;
  }

  read(into: Buffer, position: number): Promise<number> {
    return this.#submit({
      operation: 'read',
      perform: () => this.#content.bytes.subarray(position, position + into.length).copy(into),
    });
  }

  async write(chunks: readonly Buffer[], position: number): Promise<void> {
    this.#checkWritable();
    const storePrefix = (): void => this.#storePrefix(Buffer.concat(chunks), position);
    this.#writing = true;
    try {
      await this.#submit({
        operation: 'write',
        // Copying only now shows up a caller that reuses its buffers early.
        perform: () => this.#store(Buffer.concat(chunks), position),
        failed: storePrefix,
        interrupted: storePrefix,
      });
    } finally {
      this.#writing = false;
    }
  }

  writeNow(bytes: Buffer, position: number): void {
    this.#checkWritable();
    if (!this.#access.incarnation.alive) return;
    const failure = this.#access.drive.takeFailure('write', this.#path);
    if (failure === undefined) return this.#store(Buffer.from(bytes), position);
    this.#storePrefix(Buffer.from(bytes), position);
    throw failure;
  }

  sync(): Promise<void> {
    const { mark } = this.#content;
    return this.#submit({
      operation: 'sync',
      perform: () => this.#content.sync(mark),
      failed: () => this.#content.failSync(mark),
    });
  }

  truncate(sizeBytes: number): Promise<void> {
    if (!this.#writable) return Promise.reject(diskError('EINVAL', this.#path));
    return this.#submit({ operation: 'truncate', perform: () => this.#content.truncate(sizeBytes) });
  }

  size(): Promise<number> {
    return this.#submit({ operation: 'size', perform: () => this.#content.size });
  }

  close(): Promise<void> {
    if (this.#inFlight > 0) this.#misused('closed with I/O in flight');
    const release = (): void => {
      this.#access.drive.openFiles--;
    };
    const closed = this.#submit({ operation: 'close', perform: release, failed: release });
    this.#open = false;
    return closed;
  }

  async #submit<Result>(request: Omit<DiskRequest<Result>, 'path'>): Promise<Result> {
    if (!this.#open) throw diskError('EBADF', this.#path);
    this.#inFlight++;
    try {
      return await this.#access.requests.submit({ ...request, path: this.#path });
    } finally {
      this.#inFlight--;
    }
  }

  #checkWritable(): void {
    if (!this.#open || !this.#writable) throw diskError('EBADF', this.#path);
    if (this.#writing) this.#misused('written with a write in flight');
  }

  #misused(how: string): void {
    this.#access.incarnation.fail(new InvariantError(`${JSON.stringify(this.#path)} was ${how}`));
  }

  #store(bytes: Buffer, position: number): void {
    if (!this.#access.drive.store(this.#content, bytes, position)) throw diskError('ENOSPC', this.#path);
  }

  #storePrefix(bytes: Buffer, position: number): void {
    const { drive, random } = this.#access;
    drive.store(this.#content, bytes.subarray(0, random.below(bytes.length)), position);
  }
}
