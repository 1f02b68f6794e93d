import { damaged, type MetadataRecord } from '../records.ts';
import { faultInQuorums } from './quorums.ts';
import type { BookieState, LedgerState, Member } from './records.ts';

/** One partition's ledgers, oldest first. Their offsets are contiguous, and only the last may be open. */
export interface Chain {
  readonly startOffset: number;
  readonly ledgers: readonly LedgerState[];
}

interface StoredChain extends Chain {
  startOffset: number;
  readonly ledgers: LedgerState[];
}

type LedgerRecord = Extract<
  MetadataRecord,
  { kind: 'bookie' | 'ledger' | 'removeLedger' | 'chainStart' | 'ledgerIds' }
>;

const UNWRITTEN: Chain = { startOffset: 0, ledgers: [] };

/** The part of the image that describes bookies and ledgers. */
export class LedgerImage {
  private readonly bookiesById = new Map<number, BookieState>();
  private readonly ledgersById = new Map<number, LedgerState>();
  /** By topic id, then by partition index. */
  private readonly chains = new Map<string, Map<number, StoredChain>>();
  private firstFreeId = 0;
  private changeCount = 0;

  get bookies(): ReadonlyMap<number, BookieState> {
    return this.bookiesById;
  }

  /** In order of id. */
  get byId(): ReadonlyMap<number, LedgerState> {
    return this.ledgersById;
  }

  get nextId(): number {
    return this.firstFreeId;
  }

  /** Rises with every change, so that a reader can tell that there was none. It differs from node to node. */
  get revision(): number {
    return this.changeCount;
  }

  chain(topicId: string, index: number): Chain {
    return this.chains.get(topicId)?.get(index) ?? UNWRITTEN;
  }

  /** Absence alone proves nothing: this image may be too old to know the ledger. */
  wasDeleted(ledgerId: number): boolean {
    return ledgerId < this.firstFreeId && !this.ledgersById.has(ledgerId);
  }

  /** Undefined if the bookie has since come back with another store. */
  bookieOf({ bookieId, storeId }: Member): BookieState | undefined {
    const bookie = this.bookiesById.get(bookieId);
    return bookie?.storeId === storeId ? bookie : undefined;
  }

  /** For `Image` alone, as are the methods below. Gives the id of the topic that has changed, if one has. */
  replay({ kind, value }: LedgerRecord): string | undefined {
    this.changeCount += 1;
    switch (kind) {
      case 'bookie':
        this.bookiesById.set(value.id, value);
        return undefined;
      case 'ledgerIds':
        this.firstFreeId = Math.max(this.firstFreeId, value.nextId);
        return undefined;
      case 'chainStart':
        this.storedChain(value).startOffset = value.startOffset;
        return value.topicId;
      case 'ledger': {
        if (!this.isPossible(value)) throw damaged(`an impossible ledger ${value.id}`);
        const { ledgers } = this.storedChain(value);
        if (this.ledgersById.has(value.id))
          ledgers[ledgers.findLastIndex(({ id }) => id === value.id)] = value;
        else ledgers.push(value);
        this.ledgersById.set(value.id, value);
        this.firstFreeId = Math.max(this.firstFreeId, value.id + 1);
        return value.topicId;
      }
      case 'removeLedger': {
        const ledger = this.ledgersById.get(value.id);
        if (ledger === undefined) return undefined;
        const { ledgers } = this.storedChain(ledger);
        ledgers.splice(ledgers.indexOf(ledger), 1);
        this.ledgersById.delete(value.id);
        return ledger.topicId;
      }
    }
  }

  removeTopic(topicId: string): void {
    this.changeCount += 1;
    for (const { ledgers } of this.chains.get(topicId)?.values() ?? []) {
      for (const { id } of ledgers) this.ledgersById.delete(id);
    }
    this.chains.delete(topicId);
  }

  /** Before a snapshot is restored, when the topics have been removed. */
  reset(): void {
    this.firstFreeId = 0;
    this.bookiesById.clear();
  }

  *records(): Generator<LedgerRecord> {
    for (const value of this.bookiesById.values()) yield { kind: 'bookie', value };
    for (const [topicId, chains] of this.chains) {
      for (const [index, { startOffset }] of chains)
        yield { kind: 'chainStart', value: { topicId, index, startOffset } };
    }
    for (const value of this.ledgersById.values()) yield { kind: 'ledger', value };
    yield { kind: 'ledgerIds', value: { nextId: this.firstFreeId } };
  }

  private isPossible(ledger: LedgerState): boolean {
    const { id, topicId, index, ensembleSize, fragments } = ledger;
    const known = this.ledgersById.get(id);
    const isInPlace =
      known === undefined ? id >= this.firstFreeId : known.topicId === topicId && known.index === index;
    return (
      isInPlace &&
      id < Number.MAX_SAFE_INTEGER &&
      faultInQuorums(ledger) === undefined &&
      fragments[0]?.firstEntry === 0 &&
      fragments.every(({ ensemble }) => ensemble.length === ensembleSize)
    );
  }

  private storedChain({ topicId, index }: { topicId: string; index: number }): StoredChain {
    const chains = this.chains.get(topicId) ?? new Map<number, StoredChain>();
    const chain = chains.get(index) ?? { startOffset: 0, ledgers: [] };
    this.chains.set(topicId, chains.set(index, chain));
    return chain;
  }
}
