// Every directory of a bookie says which store it is part of. Unless all the parts of one store are there, entries and
// fences may be missing, so the bookie becomes another store, of which nobody expects any.
import { type DirectoryLock, type Host, randomUuid } from '@lograft/host';
import { int32, type ReadStruct, Schema, string, uuid } from '@lograft/protocol';
import { readSealedFile, syncPath, writeSealedFile } from '@lograft/storage';
import { salvagingCheckpoint, writeCheckpoint } from './checkpoint-file.ts';
import type { BookieConfig } from './config.ts';
import { explained, refusal } from './failures.ts';
import { identityPath, journalPath, journalsAmong, parseLogName } from './file-names.ts';

const FORMAT = { magic: 'LGBK', version: 1, isDoubled: true };
const schema = new Schema({
  clusterId: string,
  nodeId: int32,
  storeId: uuid,
  /** Numbers the ledger directories from 0. The journal's is -1. */
  part: int32,
  /** In the journal's alone: how many ledger directories there are. */
  partCount: int32,
});
const JOURNAL_PART = -1;

type Identity = ReadStruct<typeof schema.fields>;
type DirectoryHost = Pick<Host, 'disk' | 'random' | 'logger'>;

interface Directory {
  readonly path: string;
  readonly lock: DirectoryLock;
  readonly names: readonly string[];
  readonly identity: Identity | undefined;
}

export class Directories {
  /** Changes nothing that is there. If it rejects, the caller must drop the host, and with it the locks. */
  static async open(host: DirectoryHost, config: BookieConfig): Promise<Directories> {
    const open = (path: string): Promise<Directory> =>
      explained(path, openDirectory(host, path, config.nodeId));
    const [journal, ...ledgers] = await Promise.all([
      open(config.journalDirectory),
      ...config.ledgerDirectories.map(open),
    ]);
    if (journal.identity !== undefined && journal.identity.part !== JOURNAL_PART)
      throw refusal(journal.path, 'is one of bookie.ledger.dirs, and cannot be the journal');
    const misplaced = ledgers.find(({ identity }) => identity?.part === JOURNAL_PART);
    if (misplaced !== undefined)
      throw refusal(misplaced.path, 'is a journal, and cannot be one of bookie.ledger.dirs');
    return new Directories(host, config.nodeId, journal, ledgers);
  }

  private constructor(
    private readonly host: DirectoryHost,
    private readonly nodeId: number,
    private readonly journal: Directory,
    private readonly ledgers: readonly Directory[],
  ) {}

  /** Gives the id of the store, which it first makes if there is no whole one. */
  async join(clusterId: string): Promise<string> {
    const { journal, ledgers } = this;
    for (const { path, identity } of [journal, ...ledgers]) {
      if (identity !== undefined && identity.clusterId !== clusterId)
        throw refusal(path, `belongs to cluster ${identity.clusterId}, not to ${clusterId}`);
    }
    const whole = journal.identity;
    const parts = Array.from({ length: Math.min(whole?.partCount ?? 0, ledgers.length) }, (_, part) =>
      ledgers.find(({ identity }) => identity?.storeId === whole?.storeId && identity?.part === part),
    );
    if (whole === undefined || parts.filter(Boolean).length !== whole.partCount)
      return this.makeStore(clusterId);
    const added = ledgers.filter((directory) => !parts.includes(directory));
    const used = added.find(holdsEntries);
    if (used !== undefined)
      throw refusal(used.path, 'holds entries of another store, and cannot be added to this one');
    if (added.length > 0) await this.enrol(whole, added);
    return whole.storeId;
  }

  async close(): Promise<void> {
    await Promise.all([this.journal, ...this.ledgers].map(({ lock }) => lock.release()));
  }

  /** Entry logs that are left are kept: their copies are good, and may be the last. */
  private async makeStore(clusterId: string): Promise<string> {
    const { host, journal, ledgers, nodeId } = this;
    const storeId = randomUuid(host.random);
    if ([journal, ...ledgers].some(({ identity }) => identity !== undefined))
      host.logger.warn(
        { storeId },
        'A directory of this bookie is missing or empty, so it starts as a new store',
      );
    const names = ledgers.flatMap((directory) => directory.names);
    await explained(journal.path, resetJournal(host, journal, names));
    await this.enrol({ clusterId, nodeId, storeId, part: JOURNAL_PART, partCount: 0 }, ledgers);
    return storeId;
  }

  /** The journal's identity goes last, so that it never counts a directory that has none. */
  private async enrol(whole: Identity, added: readonly Directory[]): Promise<void> {
    const save = ({ path }: Directory, identity: Identity): Promise<void> =>
      explained(path, writeSealedFile(this.host.disk, identityPath(path), FORMAT, schema.encode(identity)));
    await Promise.all(
      added.map((each, at) => save(each, { ...whole, part: whole.partCount + at, partCount: 0 })),
    );
    await save(this.journal, { ...whole, partCount: whole.partCount + added.length });
  }
}

async function openDirectory({ disk }: DirectoryHost, path: string, nodeId: number): Promise<Directory> {
  await disk.makeDirectory(path);
  const [lock, names, body] = await Promise.all([
    disk.lock(path),
    disk.list(path),
    readSealedFile(disk, identityPath(path), FORMAT),
    // At every start, because a run that was killed may have left names in the page cache alone.
    syncPath(disk, path),
  ]);
  const directory = { path, lock, names, identity: body && schema.decode(body) };
  if (directory.identity === undefined && holdsEntries(directory))
    throw refusal(path, 'holds entry logs, but no store file to say whose they are');
  if (directory.identity !== undefined && directory.identity.nodeId !== nodeId)
    throw refusal(path, `belongs to node ${directory.identity.nodeId}, not to node ${nodeId}`);
  return directory;
}

async function resetJournal({ disk }: DirectoryHost, journal: Directory, logNames: string[]): Promise<void> {
  const { path, names, identity } = journal;
  if (identity !== undefined) {
    await disk.remove(identityPath(path));
    await disk.syncDirectory(path);
  }
  for (const basePosition of journalsAmong(names)) await disk.remove(journalPath(path, basePosition));
  await (await disk.open(journalPath(path, 0), 'write')).close();
  await writeCheckpoint(disk, path, salvagingCheckpoint(logNames, 0));
}

function holdsEntries({ names }: Directory): boolean {
  return names.some((name) => parseLogName(name) !== undefined);
}
