// The partition directories in one data directory, and the budgets that their logs share.
import { DiskError, type Host, invariant, randomUuid } from '@lograft/host';
import type { BufferPool } from '@lograft/protocol';
import { CheckpointSchedule } from './checkpoint-schedule.ts';
import { LogClosedError } from './errors.ts';
import { offsetsNamed } from './file-names.ts';
import { IndexUpkeep } from './index-upkeep.ts';
import { grouped, Limiter } from './limiter.ts';
import { LogDisk } from './log-disk.ts';
import { Log, type LogHome } from './log.ts';
import { ReadAhead } from './read-ahead.ts';
import { createLog, recoverLog } from './recovery.ts';
import { DamagedFileError } from './sealed-file.ts';
import { SpaceReserve } from './space-reserve.ts';
import { TailCache } from './tail-cache.ts';
import { isSameLog, readTopicId, topicIdPath, writeTopicId } from './topic-id-file.ts';
import type { DerivedState, LogConfig, LogId } from './types.ts';
import { WriteBack } from './write-back.ts';

const MAX_CONCURRENT_CHANGES = 16;
const PARTITION_NAME = /^([\w.-]+)-(0|[1-9]\d{0,9})$/;
/** A random id and not the topic's name, which may already be as long as a file name can be. */
const REMOVED_NAME = /^[\w-]{22}\.deleted$/;

type StoreHost = Pick<Host, 'disk' | 'clock' | 'random' | 'logger' | 'fail'>;

export interface LogStoreOptions {
  /** The caller holds its lock. Entries that are not partition directories are left alone. */
  readonly directory: string;
  readonly pool: BufferPool;
  readonly maxOpenFiles: number;
  readonly tailCacheBytes: number;
  readonly maxUnsyncedBytes: number;
  readonly diskReserveBytes?: number;
}

export class LogStore {
  private readonly shared: Omit<LogHome, 'directory' | 'config' | 'derived'>;
  /** By directory name. */
  private readonly entries = new Map<string, { readonly id: LogId; readonly log?: Log }>();
  private readonly lastChanges = new Map<string, Promise<unknown>>();
  private readonly changes = new Limiter(MAX_CONCURRENT_CHANGES);
  private readonly unlinking = new Limiter(1);
  private closing: Promise<void> | undefined;

  private constructor(
    private readonly host: StoreHost,
    private readonly options: LogStoreOptions,
  ) {
    const { clock, random, logger } = host;
    const { directory, pool, maxOpenFiles, tailCacheBytes, maxUnsyncedBytes } = options;
    invariant(maxOpenFiles >= 1 && maxUnsyncedBytes >= 1, 'a log store has room for one file and one byte');
    const disk: LogDisk = new LogDisk(host.disk, maxOpenFiles, (error) => {
      writeBack.stop();
      host.fail(error);
    });
    const writeBack = new WriteBack(host, maxUnsyncedBytes, (error) => disk.fail(error));
    this.shared = {
      clock,
      random,
      logger,
      disk,
      pool,
      writeBack,
      checkpoints: new CheckpointSchedule(clock),
      indexes: new IndexUpkeep(host),
      tailCache: new TailCache(pool, tailCacheBytes),
      space: new SpaceReserve(host, directory, options.diskReserveBytes ?? 0),
      readAhead: new ReadAhead(clock, tailCacheBytes),
      syncParent: grouped(new Limiter(1), () => disk.syncDirectory(directory)),
    };
  }

  static async open(host: StoreHost, options: LogStoreOptions): Promise<LogStore> {
    const store = new LogStore(host, options);
    await store.survey();
    return store;
  }

  /** The partition directories on disk, open or not. */
  stored(): LogId[] {
    return [...this.entries.values()].map(({ id }) => id);
  }

  /** Creates or recovers a log. A namesake that is another log is removed; the same log, if open, is closed. */
  openLog(id: LogId, config: LogConfig, derived: DerivedState): Promise<Log> {
    return this.change(id, async (name) => {
      const home = { ...this.shared, directory: this.pathOf(name), config, derived };
      const { disk, directory } = home;
      const former = this.entries.get(name);
      await former?.log?.close(isSameLog(former.id, id) ? 'keep' : 'discard');

      const found = await readTopicId(disk, directory);
      const exists = isSameLog(found, id);
      if (!exists) {
        await (found === undefined ? this.clearUnidentified(name) : this.remove(name));
        await disk.makeDirectory(directory);
        await writeTopicId(disk, directory, id).catch(async (error: unknown) => {
          // Without its id, the directory would outlive its topic.
          await disk.remove(directory);
          throw error;
        });
      }
      this.entries.set(name, { id });
      const recovered = await (exists ? recoverLog(home) : createLog(home));
      // Like the batches that were replayed, it may be in the cache alone after a failed sync.
      if (recovered.checkpointOffset === 0 && exists) await writeTopicId(disk, directory, id);
      const log = new Log(home, recovered);
      this.entries.set(name, { id, log });
      return log;
    });
  }

  get space(): SpaceReserve {
    return this.shared.space;
  }

  /** Resolves once the log is durably gone; its space comes back later. Spares a namesake with another id. */
  removeLog(id: LogId): Promise<void> {
    return this.change(id, async (name) => {
      const entry = this.entries.get(name);
      if (entry?.id.topicId !== id.topicId) return;
      await entry.log?.close('discard');
      // On a disk that ignores case, another topic may have taken the directory under another name.
      const found = await readTopicId(this.shared.disk, this.pathOf(name));
      if (found?.topicId === id.topicId) await this.remove(name);
      else this.entries.delete(name);
    });
  }

  /** Moves a log that is not open out of the way, and keeps it. */
  setAside(id: LogId): Promise<void> {
    return this.change(id, (name) => this.moveAside(name, 'belongs to no topic of this cluster'));
  }

  /** Syncs and checkpoints every log that needs it. Rejects if any sync has ever failed. */
  close(): Promise<void> {
    return (this.closing ??= this.closeAll());
  }

  private async closeAll(): Promise<void> {
    await Promise.all(this.lastChanges.values());
    const logs = [...this.entries.values()].flatMap(({ log }) => log ?? []);
    const results = await Promise.allSettled(logs.map((log) => this.changes.run(() => log.close('keep'))));
    this.shared.writeBack.stop();
    this.shared.tailCache.clear();
    this.shared.readAhead.clear();
    await this.unlinking.whenIdle();
    this.shared.disk.throwIfFailed();
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  private async survey(): Promise<void> {
    const { disk, syncParent } = this.shared;
    await disk.makeDirectory(this.options.directory);
    await this.shared.space.measure();
    const names = await disk.list(this.options.directory);
    const ids = await Promise.all(names.map((name) => this.changes.run(() => this.identify(name))));
    for (const id of ids) if (id !== undefined) this.entries.set(nameOf(id), { id });

    const leftovers = names.filter((name) => REMOVED_NAME.test(name));
    if (leftovers.length > 0) await syncParent();
    for (const name of leftovers) this.unlinkLater(name);
  }

  private async identify(name: string): Promise<LogId | undefined> {
    const [, topic, partition] = PARTITION_NAME.exec(name) ?? [];
    if (topic === undefined) return undefined;
    const found = await readTopicId(this.shared.disk, this.pathOf(name));
    if (found === undefined) await this.clearOrphan(name);
    return found && { topic, ...found, partition: Number(partition) };
  }

  /** A power cut took its id. If its partition has moved or gone meanwhile, nothing else would ever look at it. */
  private async clearOrphan(name: string): Promise<void> {
    try {
      const names = await this.shared.disk.list(this.pathOf(name));
      if (offsetsNamed(names, '.log').length > 0) await this.clearUnidentified(name);
    } catch (error) {
      // It is no directory, or it is refused with its cause if its log is ever opened.
      if (!(error instanceof DiskError || error instanceof DamagedFileError)) throw error;
    }
  }

  /** Runs the changes to one directory in order. */
  private async change<Result>(id: LogId, task: (name: string) => Promise<Result>): Promise<Result> {
    const name = nameOf(id);
    invariant(PARTITION_NAME.test(name), 'a topic name is checked before it becomes a path');
    if (this.closing !== undefined) throw new LogClosedError(this.pathOf(name));
    // Names that differ only by case may be one directory.
    const key = name.toLowerCase();
    const previous = this.lastChanges.get(key) ?? Promise.resolve();
    const result = previous.then(() => this.changes.run(() => task(name)));
    const settled = Promise.allSettled([result]);
    this.lastChanges.set(key, settled);
    await settled;
    if (this.lastChanges.get(key) === settled) this.lastChanges.delete(key);
    return result;
  }

  /** Makes way for a new log where there is no topic id to go by. Nothing that might be data is deleted. */
  private async clearUnidentified(name: string): Promise<void> {
    const { disk } = this.shared;
    const directory = this.pathOf(name);
    const names = await disk.list(directory).catch((error: unknown) => {
      if (error instanceof DiskError && error.code === 'ENOENT') return [];
      throw error;
    });
    if (offsetsNamed(names, '.checkpoint').length > 0) {
      // The id is synced before any checkpoint, so no crash explains this.
      throw new DamagedFileError(topicIdPath(directory), 'it no longer says which topic the directory holds');
    }
    for (const file of names) {
      const path = `${directory}/${file}`;
      if (path === topicIdPath(directory) || (await disk.size(path)) === 0) continue;
      return this.moveAside(name, 'has no topic id');
    }
    if (names.length > 0) await this.remove(name);
  }

  private async moveAside(name: string, fault: string): Promise<void> {
    const { disk, logger, random } = this.shared;
    const directory = this.pathOf(name);
    const movedTo = this.pathOf(`${randomUuid(random)}.stray`);
    await disk.rename(directory, movedTo);
    this.entries.delete(name);
    logger.warn(
      { directory, movedTo },
      `Set aside a partition directory that ${fault}: ${name} is now ${movedTo}`,
    );
  }

  private async remove(name: string): Promise<void> {
    const { disk, random, syncParent } = this.shared;
    const removedName = `${randomUuid(random)}.deleted`;
    await disk.rename(this.pathOf(name), this.pathOf(removedName));
    this.entries.delete(name);
    // Or a power cut could bring the name back with half of its files.
    await syncParent();
    this.unlinkLater(removedName);
  }

  private unlinkLater(name: string): void {
    const { disk, logger } = this.shared;
    const path = this.pathOf(name);
    this.unlinking
      .run(async () => {
        if (this.closing === undefined) await disk.remove(path);
      })
      .catch((error: unknown) => {
        if (!(error instanceof DiskError)) return this.host.fail(error);
        logger.warn({ path, cause: error.message }, 'Could not delete a removed log; the next start will');
      });
  }

  private pathOf(name: string): string {
    return `${this.options.directory}/${name}`;
  }
}

function nameOf({ topic, partition }: LogId): string {
  return `${topic}-${partition}`;
}
