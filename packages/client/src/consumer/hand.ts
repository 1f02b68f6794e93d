import type { AnyBatch, AnyRecord, Backlog } from './backlog.ts';
import type { Claim } from './claim.ts';
import type { Cursor } from './cursor.ts';
import type { Inbox } from './inbox.ts';

/** After this long, a partition gives way to the others at the end of a stored batch. */
const TURN_MS = 100;

interface Turn {
  readonly claim: Claim;
  readonly cursor: Cursor;
  readonly endsMs: number;
}

/** One loop's or one handler's hold on a partition. Asking for more is what finishes all that it was given. */
export class Hand {
  private turn: Turn | undefined;

  constructor(private readonly inbox: Inbox) {}

  /** The next record, if it takes no waiting. This is the path of nearly every record. */
  recordAtOnce(): AnyRecord | undefined {
    const { turn, inbox } = this;
    if (turn === undefined) return undefined;
    const { claim, cursor } = turn;
    claim.finish();
    const nowMs = inbox.clock.monotonicMs();
    if (nowMs >= inbox.sliceEndsMs || !inbox.mayHandOut(claim, cursor, nowMs)) return undefined;
    claim.heldSinceMs = nowMs;
    const { backlog } = cursor;
    let record = backlog.next();
    if (record === undefined && !backlog.isInBatch && nowMs < turn.endsMs) {
      this.open(backlog);
      record = backlog.next();
    }
    claim.inHand = record;
    claim.firstOffsetInHand = record?.offset ?? -1;
    return record;
  }

  /** Undefined once the inbox has stopped. Throws the failure that ends a partition. */
  async record(): Promise<AnyRecord | undefined> {
    this.turn?.claim.finish();
    while ((await this.hold()) !== undefined) {
      const record = this.recordAtOnce();
      if (record !== undefined) return record;
    }
    return undefined;
  }

  /** Like `record`. The batch may have no records. */
  async batch(maxRecords: number): Promise<AnyBatch | undefined> {
    this.release();
    for (let turn = await this.hold(); turn !== undefined; turn = await this.hold()) {
      const { claim, cursor } = turn;
      const nowMs = this.inbox.clock.monotonicMs();
      if (!this.inbox.mayHandOut(claim, cursor, nowMs)) continue;
      claim.heldSinceMs = nowMs;
      const batch = cursor.backlog.takeBatch(maxRecords);
      claim.inHand = batch;
      claim.firstOffsetInHand = batch.records[0]?.offset ?? batch.nextOffset;
      this.inbox.onRoom();
      return batch;
    }
    return undefined;
  }

  /** Lets the partition go without finishing what is in hand. */
  abandon(): void {
    if (this.turn !== undefined) this.turn.claim.isAbandoned = true;
    this.release();
  }

  private release(): void {
    const { turn, inbox } = this;
    if (turn === undefined) return;
    const { claim } = turn;
    claim.finish();
    claim.heldSinceMs = this.turn = undefined;
    inbox.claims.delete(claim);
    if (claim.state !== 'gone') inbox.claims.add(claim);
    inbox.changed.notify();
  }

  /** Keeps or takes a partition, and has its next stored batch open. Any of that may be over when it resolves. */
  private async hold(): Promise<Turn | undefined> {
    const { inbox } = this;
    if (inbox.clock.monotonicMs() >= inbox.sliceEndsMs) await inbox.breathe();
    if (!this.mayGoOn()) this.release();
    while (this.turn === undefined) {
      if (inbox.isStopped) return undefined;
      const claim = inbox.ready();
      if (claim === undefined)
        await inbox.changed.until(() => inbox.isStopped || inbox.ready() !== undefined);
      else this.take(claim);
    }
    const { turn } = this;
    const { backlog } = turn.cursor;
    if (backlog.isEmpty) throw backlog.failure;
    if (!backlog.isInBatch) this.open(backlog);
    if (backlog.inflating !== undefined) await backlog.inflating;
    return turn;
  }

  private mayGoOn(): boolean {
    if (this.turn === undefined) return false;
    const { claim, cursor, endsMs } = this.turn;
    const nowMs = this.inbox.clock.monotonicMs();
    const hasMore = cursor.backlog.isInBatch || (!cursor.backlog.isEmpty && nowMs < endsMs);
    return hasMore && this.inbox.mayHandOut(claim, cursor, nowMs);
  }

  private take(claim: Claim): void {
    claim.heldSinceMs = this.inbox.clock.monotonicMs();
    this.turn = { claim, cursor: claim.cursor, endsMs: claim.heldSinceMs + TURN_MS };
    this.inbox.onRoom();
  }

  private open(backlog: Backlog): void {
    const fetchCount = backlog.fetched.length;
    backlog.open();
    if (backlog.fetched.length < fetchCount) this.inbox.onRoom();
  }
}
