import {
  type ChainChange,
  chooseEnsemble,
  expectedBookieCount,
  faultInQuorums,
  type Fragment,
  type LedgerState,
  type LedgerSummary,
  type Member,
  resolveQuorums,
} from '@lograft/metadata';
import { emptySummary } from '../entry.ts';
import type { Span } from './ledger-scan.ts';
import { OpenLedger, type OpenLedgerEvents } from './open-ledger.ts';
import type { Ownership } from './ownership.ts';

/** A partition with nothing unconfirmed may always add a batch, so one that is stuck starves no other. */
const MAX_UNCONFIRMED_BYTES = 8 * 1024 * 1024;
const MAX_UNCONFIRMED_BYTES_PER_NODE = 32 * 1024 * 1024;

/**
 * Keeps a ledger open at the end of a chain that has been taken over, and makes every change to the chain. Nothing is
 * written while a seal is undecided, and a ledger is in the chain before it is written to.
 */
export class ChainWriter {
  open: OpenLedger | undefined;
  private wantedStartOffset = 0;
  /** Set on ticks and metadata changes, since it takes too long to work out for each batch. */
  private isRollWanted = false;
  /** Why no ledger could be opened. */
  private shortage: string | undefined;
  /** After a refusal, until the next tick. */
  private isHeldBack = false;

  constructor(
    private readonly ownership: Ownership,
    private readonly events: Omit<OpenLedgerEvents, 'onTrouble'>,
  ) {}

  /** Why a batch would not be confirmed as things stand. */
  get obstacle(): string | undefined {
    if (this.open === undefined) return this.shortage;
    return this.open.writer.canConfirm ? undefined : `too few bookies of ledger ${this.open.id} take entries`;
  }

  /** The ledger to add a batch to, unless the batch must wait. */
  get writable(): OpenLedger | undefined {
    const { open, ownership } = this;
    if (open === undefined || open.writer.isFenced || ownership.proposal?.seal || this.mustRoll(open))
      return undefined;
    const hasRoom =
      open.writer.unconfirmedBytes < MAX_UNCONFIRMED_BYTES &&
      ownership.context.bookies.unconfirmedBytes < MAX_UNCONFIRMED_BYTES_PER_NODE;
    return hasRoom || open.writer.isDrained ? open : undefined;
  }

  spanOf(ledger: LedgerState): Span {
    const confirmed = ledger.id === this.open?.id ? this.open.confirmed : undefined;
    return { ledger, summary: ledger.sealed ?? confirmed ?? emptySummary(ledger.baseOffset) };
  }

  advanceStartTo(offset: number): void {
    this.wantedStartOffset = Math.max(this.wantedStartOffset, offset);
    this.review();
  }

  onTick(): void {
    this.isHeldBack = false;
    this.open?.writer.retry();
    if (this.open?.writer.canConfirm === false && this.holdsDeletedRecords) this.open.writer.insistOnFirst();
    this.onChange();
  }

  onChange(): void {
    const { open } = this;
    const { ledgers } = this.ownership.chain;
    const isAllDeleted = open !== undefined && this.isDeleted(open.written);
    this.isRollWanted = isAllDeleted || open?.needsBackfill === true || ledgers.at(-1)?.isSealWanted === true;
    this.review();
  }

  /** Proposes whatever is most urgent. */
  review(): void {
    const { open, ownership } = this;
    if (ownership.isOver || ownership.proposal !== undefined || this.isHeldBack) return;
    // A roll that is never decided would stop the writes, so without a controller the open ledger just grows.
    if (!ownership.context.hasController()) return;
    const change = (open === undefined ? this.opening() : this.tending(open)) ?? this.trimming();
    if (change !== undefined) ownership.propose(change, () => this.onDecided(change));
  }

  close(): void {
    this.open?.writer.close();
  }

  private mustRoll(open: OpenLedger): boolean {
    return (this.isRollWanted || open.isFull) && this.ownership.context.hasController();
  }

  /** Whether there are records, and all of them are before the start. */
  private isDeleted({ sizeBytes, endOffset }: LedgerSummary): boolean {
    return sizeBytes > 0 && endOffset <= this.ownership.chain.startOffset;
  }

  /** The last sealed ledger is kept only for its snapshot, and a newer one would free its space. */
  private get holdsDeletedRecords(): boolean {
    const last = this.ownership.chain.ledgers.findLast(({ sealed }) => sealed !== null)?.sealed;
    return last ? this.isDeleted(last) : false;
  }

  private opening(): ChainChange | undefined {
    const { config, context } = this.ownership;
    const quorums = resolveQuorums(
      config.ledgerQuorums,
      expectedBookieCount(context.image, context.config.voters),
    );
    const fault = faultInQuorums(quorums);
    const choose = (usesReserve: boolean): Member[] | undefined =>
      chooseEnsemble({ ...context.bookies.placing(), usesReserve }, quorums);
    const ensemble =
      fault === undefined
        ? (choose(false) ?? (this.holdsDeletedRecords ? choose(true) : undefined))
        : undefined;
    const { ensembleSize, writeQuorum, ackQuorum } = quorums;
    this.shortage = ensemble
      ? undefined
      : (fault ?? `too few bookies take entries for a ledger of ${ensembleSize}/${writeQuorum}/${ackQuorum}`);
    return ensemble && { open: { ...quorums, ensemble } };
  }

  private tending(open: OpenLedger): ChainChange | undefined {
    const { writer, confirmed } = open;
    // Only a recovery can tell what became of the entries in flight, so they are never written anywhere else.
    if (writer.isFenced) return { renew: true };
    if (this.mustRoll(open) && writer.isDrained)
      return { seal: { summary: confirmed, fragments: this.tail.fragments }, ...this.opening() };
    const fragment = writer.beginChange();
    if (fragment !== undefined) return { fragment };
    // Its last entries wait for the space that its own deletion would free. Recovery ends it without them.
    return this.isDeleted(confirmed) && !writer.canConfirm && this.hasFullBookie
      ? { renew: true }
      : undefined;
  }

  private get hasFullBookie(): boolean {
    const { ledgers } = this.ownership.context.image;
    const { ensemble } = this.tail.fragments.at(-1) as Fragment;
    return ensemble.some((member) => ledgers.bookieOf(member)?.isReadOnly);
  }

  /** The last ledger with a confirmed entry stays, whatever the start: it has the newest snapshot of the producers. */
  private trimming(): ChainChange | undefined {
    const { open } = this;
    const { ledgers, startOffset: presentOffset } = this.ownership.chain;
    const startOffset = Math.max(presentOffset, this.wantedStartOffset);
    const lastWritten = ledgers.findLast((ledger) => this.spanOf(ledger).summary.entryCount > 0);
    const kept = ledgers.find(
      (ledger) => ledger === lastWritten || this.spanOf(ledger).summary.endOffset > startOffset,
    );
    if (kept === undefined) return undefined;
    if (open?.written.entryCount === 0 && this.holdsDeletedRecords) open.addSnapshot();
    const isNews = startOffset > presentOffset || kept !== ledgers[0];
    return isNews ? { trim: { startOffset, firstKeptId: kept.id } } : undefined;
  }

  private onDecided({ fragment, seal, open, trim }: ChainChange): void {
    const { ownership } = this;
    if (ownership.isOver) return;
    const { ledgers, startOffset } = ownership.chain;
    const tail = ledgers.findLast(({ sealed }) => sealed === null);
    let isGranted = false;
    if (fragment) isGranted = this.onFragmentDecided(fragment);
    if (trim) isGranted = startOffset >= trim.startOffset && ledgers[0]?.id === trim.firstKeptId;
    if ((seal || open) && tail?.id !== this.open?.id) {
      isGranted = true;
      this.open?.writer.close();
      this.open = tail && this.begin(tail);
    }
    this.isHeldBack = !isGranted;
  }

  private onFragmentDecided({ firstEntry, ensemble }: Fragment): boolean {
    const { id, fragments } = this.tail;
    const isGranted = this.open?.writer.decideChange((fragments.at(-1) as Fragment).ensemble) === true;
    const bookieIds = ensemble.map(({ bookieId }) => bookieId).join(', ');
    if (isGranted)
      this.ownership.info(
        `Changed the ensemble of ledger ${id} to bookies ${bookieIds} from entry ${firstEntry}`,
      );
    return isGranted;
  }

  private begin(ledger: LedgerState): OpenLedger {
    const onTrouble = (): void => {
      this.review();
      this.ownership.context.progress.notify();
    };
    return new OpenLedger(this.ownership, ledger, { ...this.events, onTrouble });
  }

  /** The open ledger, while there is one. */
  private get tail(): LedgerState {
    return this.ownership.chain.ledgers.at(-1) as LedgerState;
  }
}
