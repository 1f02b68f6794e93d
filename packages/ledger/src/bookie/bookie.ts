import { type Host, invariant } from '@lograft/host';
import type { LedgerImage } from '@lograft/metadata';
import type { Service } from '@lograft/protocol';
import type { Entry } from '../entry.ts';
import type { BookieConfig } from './config.ts';
import { Directories } from './directories.ts';
import { namesBookie } from './standing.ts';
import { bookieServices, type Serving } from './services.ts';
import { Store, type StoreHost } from './store.ts';
import { Upkeep } from './upkeep.ts';

type BookieHost = StoreHost & Pick<Host, 'random'>;

/** A node's store of entries, and the services on it. It is opened, then joins its cluster, and then starts. */
export class Bookie {
  readonly services: Service[] = bookieServices(() => this.serving);
  private joining: Promise<Store> | undefined;
  private store: Store | undefined;
  private serving: Serving | undefined;
  private closing: Promise<void> | undefined;

  /** Locks the directories, and refuses another node's. */
  static async open(host: BookieHost, config: BookieConfig, ledgers: LedgerImage): Promise<Bookie> {
    return new Bookie(host, config, ledgers, await Directories.open(host, config));
  }

  private constructor(
    private readonly host: BookieHost,
    private readonly config: BookieConfig,
    private readonly ledgers: LedgerImage,
    private readonly directories: Directories,
  ) {}

  /** Undefined until it has joined. */
  get storeId(): string | undefined {
    return this.store?.id;
  }

  get space(): { isReadOnly: boolean; freeBytes: number } {
    const space = this.store?.space;
    return { isReadOnly: space?.isReadOnly ?? true, freeBytes: space?.freeBytes ?? 0 };
  }

  /** Those with an entry of which no copy here is intact, and the open ones here of which it may have lost some. */
  get damagedLedgerIds(): number[] {
    const ids = new Set(this.store?.holdings.damaged.keys());
    for (const ledger of this.ledgers.byId.values()) {
      if (ledger.id >= (this.store?.holdings.doubtedBelow ?? 0)) break;
      if (ledger.sealed === null && namesBookie(ledger, this.config.nodeId)) ids.add(ledger.id);
    }
    return [...ids];
  }

  /** Rises whenever the bookie finds that it holds less than it thought. */
  get damageCount(): number {
    return this.store?.holdings.damageCount ?? 0;
  }

  async measureSpace(): Promise<void> {
    await this.store?.space.measure();
  }

  /** Refuses another cluster's directories. Makes the store or replays it, and gives its id. */
  async join(clusterId: string): Promise<string> {
    invariant(this.closing === undefined, 'a closed bookie joins no cluster');
    this.joining ??= this.directories.join(clusterId).then((id) => Store.open(this.host, this.config, id));
    this.store = await this.joining;
    return this.store.id;
  }

  /** The image must hold this run's registration, and so every ledger, seal and deletion that an earlier run knew of. */
  start(): void {
    const { host, config, store, ledgers } = this;
    invariant(store !== undefined, 'a bookie joins its cluster before it starts');
    if (this.serving !== undefined || this.closing !== undefined) return;
    if (store.holdings.doubtedBelow > ledgers.nextId) {
      // What an earlier run lost cannot have been of a later ledger.
      store.holdings.doubtedBelow = ledgers.nextId;
      store.checkpointer.isSaveDue = true;
    }
    this.serving = { store, ledgers, upkeep: new Upkeep(host, config, store, ledgers) };
  }

  /** The ids, ascending, of the entries that are durable and not known to be damaged. `toEntry` is exclusive. */
  async heldEntries(ledgerId: number, fromEntry: number, toEntry: number): Promise<number[]> {
    return (await this.store?.reader.heldIds(ledgerId, fromEntry, toEntry)) ?? [];
  }

  /** For entries of sealed ledgers, read from other bookies. Says whether they were synced. */
  async storeCopies(entries: readonly Entry[]): Promise<boolean> {
    if (this.serving?.store.isBacklogged) await this.serving.store.whenFlushed();
    const store = this.serving?.store;
    if (store === undefined || store.isStuck || store.space.isReadOnly) return false;
    return (await Promise.all(entries.map((entry) => store.add(entry)))).every(Boolean);
  }

  close(): Promise<void> {
    return (this.closing ??= this.shutDown());
  }

  private async shutDown(): Promise<void> {
    const upkeep = this.serving?.upkeep;
    this.serving = undefined;
    await upkeep?.stop();
    // Whoever asked it to join has been told of a failure.
    const store = await this.joining?.catch(() => undefined);
    await store?.close();
    await this.directories.close();
  }
}
