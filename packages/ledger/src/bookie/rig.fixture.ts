import { World } from '@lograft/faults';
import { Image, type LedgerState } from '@lograft/metadata';
import type { Api, Call, RequestOf, ResponseOf } from '@lograft/protocol';
import { AddEntries, InspectBookie, ReadEntries, Status } from '../bookie-apis.ts';
import { buildEntry, emptySummary, type Entry } from '../entry.ts';
import { Bookie } from './bookie.ts';
import type { BookieConfig } from './config.ts';

export const NO_STORE = 'AAAAAAAAAAAAAAAAAAAAAQ';

const TINY: BookieConfig = {
  nodeId: 1,
  journalDirectory: '/journal',
  ledgerDirectories: ['/a', '/b'],
  writeCacheBytes: 4096,
  flushIntervalMs: 1000,
  entryLogBytes: 4096,
  indexCacheBytes: 1000,
  upkeepIntervalMs: 100,
  compactionLiveRatio: 0.7,
  compactionBytesPerSecond: 1e6,
  scrubIntervalMs: 1e9,
  scrubBytesPerSecond: 1e6,
  diskReserveBytes: 0,
};

/** The same for the same ids. Every fifth has whole sectors of zeros, as a torn write has. */
export function entryOf(ledgerId: number, entryId: number, payloadBytes?: number): Entry {
  const payload =
    entryId % 5 === 4
      ? Buffer.alloc(payloadBytes ?? 1100)
      : Buffer.alloc(payloadBytes ?? 20 + ((entryId * 97 + ledgerId) % 200), `${ledgerId}/${entryId} `);
  return buildEntry(ledgerId, entryId - 1, { ...emptySummary(entryId), entryCount: entryId + 1 }, payload);
}

export const range = (from: number, to: number): number[] =>
  Array.from({ length: to - from }, (_, index) => from + index);

const nameOf = (status: number): string => Object.keys(Status)[status]!;

/** One bookie on a simulated machine, called without a network, under an image that the test writes. */
export class Rig {
  readonly world: World;
  readonly machine: ReturnType<World['machine']>;
  readonly disk: Rig['machine']['disk'];
  readonly ledgers = new Image().ledgers;
  config: BookieConfig;
  clusterId = 'cluster';
  bookie!: Bookie;
  storeId = NO_STORE;

  static async started(config: Partial<BookieConfig> = {}, seed = 1): Promise<Rig> {
    const rig = new Rig(config, seed);
    await rig.start();
    return rig;
  }

  /** Ledgers 0 to 3 are open. */
  constructor(config: Partial<BookieConfig> = {}, seed = 1) {
    this.world = new World(seed);
    this.machine = this.world.machine('bookie');
    this.disk = this.machine.disk;
    this.config = { ...TINY, ...config };
    for (const id of range(0, 4)) this.setLedger(id);
  }

  /** Without running the world. */
  async boot(): Promise<void> {
    this.bookie = await Bookie.open(this.machine.start(), this.config, this.ledgers);
    this.storeId = await this.bookie.join(this.clusterId);
    this.bookie.start();
  }

  /** Kills a process that is running. */
  start(): Promise<void> {
    if (this.machine.running) this.machine.kill();
    return this.world.run(this.boot());
  }

  async stop(): Promise<void> {
    await this.world.run(this.bookie.close());
  }

  /** Runs so many events, or until there are none. */
  async step(eventCount: number): Promise<void> {
    let left = eventCount;
    await this.world
      .runUntil(() => left-- <= 0, 5000)
      .catch((error: Error) => {
        if (!/^(deadlock|not done)/.test(error.message)) throw error;
      });
  }

  setLedger(id: number, { isSealed = false, bookieId = 1, successorId = -1 } = {}): void {
    const successor = { bookieId: successorId, storeId: NO_STORE };
    const value: LedgerState = {
      id,
      version: 0,
      topicId: NO_STORE,
      index: id,
      leaderEpoch: 0,
      ensembleSize: 1,
      writeQuorum: 1,
      ackQuorum: 1,
      baseOffset: 0,
      openedWallMs: 0,
      fragments: [{ firstEntry: 0, ensemble: [{ bookieId, storeId: this.storeId }] }],
      sealed: isSealed ? emptySummary(0) : null,
      isSealWanted: false,
      successions: successorId < 0 ? [] : [{ firstEntry: 0, position: 0, successor }],
    };
    this.ledgers.replay({ kind: 'ledger', value });
  }

  deleteLedger(id: number): void {
    this.ledgers.replay({ kind: 'removeLedger', value: { id } });
  }

  /** Spoils the request's bytes when the next may start, as a server does by reusing them. */
  async call<A extends Api>(api: A, request: RequestOf<A>, lent: Buffer[] = []): Promise<ResponseOf<A>> {
    const call = { letNextStart: () => lent.forEach((bytes) => bytes.fill(0xdd)) } as Call;
    const service = this.bookie.services.find((each) => each.api === api)!;
    return (await service.handle(request, call)) as ResponseOf<A>;
  }

  /** Without running the world. */
  async send(entries: readonly Entry[], isRecovery = false): Promise<string[]> {
    const lent = entries.map(({ bytes }) => Buffer.from(bytes));
    const request = { storeId: this.storeId, entries: lent.map((bytes) => ({ isRecovery, bytes })) };
    return (await this.call(AddEntries, request, lent)).statuses.map(nameOf);
  }

  /** Without running the world. An entry that is served must be the one that `entryOf` gives. */
  async ask(ledgerId: number, entryIds: number[], { fence = false, maxBytes = 1e9 } = {}) {
    const reply = await this.call(ReadEntries, {
      storeId: this.storeId,
      ledgerId,
      fence,
      entryIds,
      maxBytes,
    });
    const statuses = reply.entries.map(({ status, bytes }, at) =>
      status !== Status.OK || bytes.equals(entryOf(ledgerId, entryIds[at]!).bytes) ? nameOf(status) : 'WRONG',
    );
    return { status: nameOf(reply.status), lastConfirmed: reply.lastConfirmed, statuses };
  }

  add(ledgerId: number, entryIds: number[], { isRecovery = false } = {}): Promise<string[]> {
    const entries = entryIds.map((entryId) => entryOf(ledgerId, entryId));
    return this.world.run(this.send(entries, isRecovery));
  }

  async read(ledgerId: number, entryIds: number[]): Promise<string[]> {
    return (await this.world.run(this.ask(ledgerId, entryIds))).statuses;
  }

  fence(ledgerId: number) {
    return this.world.run(this.ask(ledgerId, [], { fence: true }));
  }

  held(ledgerId: number): Promise<number[]> {
    return this.world.run(this.bookie.heldEntries(ledgerId, 0, Infinity));
  }

  inspect(...ledgerIds: number[]) {
    const ledgers = ledgerIds.map((ledgerId) => ({ ledgerId, fromEntry: 0, toEntry: 1e9 }));
    return this.world.run(this.call(InspectBookie, { ledgers }));
  }

  files(pattern = /./): string[] {
    return [this.config.journalDirectory, ...this.config.ledgerDirectories]
      .flatMap((directory) => this.disk.list(directory).map((name) => `${directory}/${name}`))
      .filter((path) => pattern.test(path));
  }

  bytesIn(pattern: RegExp): number {
    return this.files(pattern).reduce((sum, path) => sum + this.disk.read(path).length, 0);
  }

  /** The file and the position of an entry's intact copy, in an entry log if one has it. */
  find(ledgerId: number, entryId: number): { path: string; position: number } {
    const { bytes } = entryOf(ledgerId, entryId);
    return this.files()
      .map((path) => ({ path, position: this.disk.read(path).indexOf(bytes) }))
      .findLast(({ position }) => position >= 0)!;
  }

  /** The same files, on a machine that has not started. */
  clone(seed = 1): Rig {
    const rig = new Rig(this.config, seed);
    for (const path of this.files()) rig.disk.write(path, this.disk.read(path));
    return rig;
  }
}
