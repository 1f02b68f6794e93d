// A bookie repairs itself. The metadata says what it should hold of each sealed ledger, so a missed write, a bad
// checksum and a place that it is to take over are all the same thing: entries that its index lacks.
import { every, type Host, type Timer } from '@lograft/host';
import { isSameMember, type LedgerState } from '@lograft/metadata';
import { Interruption, Pacer } from '@lograft/storage';
import { Bookies, type BookiesConfig } from '../client/bookies.ts';
import { readEntries } from '../client/read-entries.ts';
import { type CopierParts, LedgerCopier, sharesOf, type Tally } from './ledger-copier.ts';

const MAX_READ_BYTES = 1024 * 1024;
/** A ledger that could not be completed is tried again after twice as many ticks each time, up to this many. */
const MAX_RETRY_TICKS = 64;

interface RepairConfig extends BookiesConfig {
  readonly bookieAuditIntervalMs: number;
  readonly bookieRepairBytesPerSecond: number;
}

interface RepairParts extends CopierParts {
  readonly store: CopierParts['store'] & { readonly damageCount: number };
  /** Resolves when the image shows the outcome, or the controller has not answered in time. */
  completeSuccession(ledger: LedgerState): Promise<void>;
}

/** What was found of one version of a ledger. */
interface Finding {
  readonly version: number;
  /** In a row. 0 if nothing is left to do. */
  readonly failures: number;
  readonly retryTick: number;
}

export class SelfRepair {
  private readonly bookies: Bookies;
  private readonly copier: LedgerCopier;
  private readonly ticker: Timer;
  private readonly findings = new Map<number, Finding>();
  private tickCount = 0;
  private nextRetryTick = Infinity;
  private seenRevision: number | undefined;
  private seenDamageCount = 0;
  private seenBookies = '';
  private auditing: Promise<void> | undefined;
  private isClosed = false;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'network' | 'random' | 'logger' | 'fail'>,
    config: RepairConfig,
    private readonly parts: RepairParts,
  ) {
    const bytesPerSecond = config.bookieRepairBytesPerSecond;
    const maxBytes = Math.min(MAX_READ_BYTES, Math.ceil(bytesPerSecond / 10));
    // Connections of its own, so that no writer's request waits behind a repair's.
    this.bookies = new Bookies(host, parts.ledgers, config);
    this.copier = new LedgerCopier(
      parts,
      (ledger, entryIds) => readEntries(this.bookies, ledger, entryIds, maxBytes),
      new Pacer(host.clock, bytesPerSecond, () => this.isClosed),
    );
    this.ticker = every(host.clock, config.bookieAuditIntervalMs, () => this.tick());
  }

  /** The sealed ledgers that it has tried to complete, and could not. */
  get incompleteLedgerIds(): number[] {
    return [...this.findings].flatMap(([id, { failures }]) => (failures > 0 ? id : []));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.ticker.cancel();
    this.bookies.close();
    await this.auditing;
  }

  private tick(): void {
    const { ledgers, store } = this.parts;
    this.tickCount += 1;
    const hasNews = ledgers.revision !== this.seenRevision || store.damageCount !== this.seenDamageCount;
    if (this.auditing !== undefined || (!hasNews && this.tickCount < this.nextRetryTick)) return;
    this.auditing = this.audit().then(
      () => (this.auditing = undefined),
      (error: unknown) => (error instanceof Interruption ? undefined : this.host.fail(error)),
    );
  }

  private async audit(): Promise<void> {
    const { ledgers } = this.parts;
    for (const id of this.dueLedgerIds()) {
      const ledger = ledgers.byId.get(id);
      if (ledger !== undefined && !this.isClosed) await this.repair(ledger);
    }
    this.nextRetryTick = Infinity;
    for (const { retryTick } of this.findings.values())
      this.nextRetryTick = Math.min(this.nextRetryTick, retryTick);
  }

  /** Newest first: after a restart, those are the ones with entries that this bookie has missed. */
  private dueLedgerIds(): number[] {
    const { ledgers, store, self } = this.parts;
    // A lost index does not say which ledgers it was of.
    if (store.damageCount !== this.seenDamageCount) this.findings.clear();
    const bookies = [...ledgers.bookies.values()]
      .map(({ epoch, isLive, isReadOnly }) => `${epoch} ${isLive} ${isReadOnly}`)
      .join();
    const isWorthRetry = bookies !== this.seenBookies;
    this.seenBookies = bookies;
    this.seenDamageCount = store.damageCount;
    this.seenRevision = ledgers.revision;
    for (const [id, { version }] of this.findings) {
      if (ledgers.byId.get(id)?.version !== version) this.findings.delete(id);
    }
    const isDue = (ledger: LedgerState): boolean => {
      const found = this.findings.get(ledger.id);
      if (found === undefined) return sharesOf(ledger, self).length > 0;
      return found.failures > 0 && (isWorthRetry || found.retryTick <= this.tickCount);
    };
    return [...ledgers.byId.values()]
      .filter(isDue)
      .map(({ id }) => id)
      .reverse();
  }

  private async repair(ledger: LedgerState): Promise<void> {
    const { ledgers, self } = this.parts;
    const { id, version, successions } = ledger;
    const tally = await this.copier.complete(ledger);
    const isComplete = tally.delayed + tally.lost === 0;
    const isSuccessor = successions.some(({ successor }) => isSameMember(successor, self));
    if (isComplete && isSuccessor) await this.parts.completeSuccession(ledger);
    // A swap that is granted makes a new version, which voids this finding.
    const failures = isComplete && !isSuccessor ? 0 : (this.findings.get(id)?.failures ?? 0) + 1;
    const retryTick =
      failures === 0 ? Infinity : this.tickCount + Math.min(2 ** (failures - 1), MAX_RETRY_TICKS);
    this.findings.set(id, { version, failures, retryTick });
    if (ledgers.byId.has(id)) this.report(id, tally, failures);
  }

  private report(ledgerId: number, { copied, delayed, lost }: Tally, failures: number): void {
    const { logger } = this.host;
    if (copied > 0)
      logger.info({ ledgerId }, `Copied ${copied} entries of ledger ${ledgerId} from other bookies`);
    // One failure may be a bookie that is slow, or that has fallen and is not yet known to be down.
    if (failures < 2) return;
    if (lost > 0) {
      logger.error(
        { ledgerId },
        `No bookie gives an intact copy of ${lost} entries of ledger ${ledgerId}: their records may be lost`,
      );
    } else if (delayed > 0 && failures === 2) {
      logger.warn(
        { ledgerId },
        `${delayed} entries of ledger ${ledgerId} cannot be copied until a bookie is back, or this one has space`,
      );
    }
  }
}
