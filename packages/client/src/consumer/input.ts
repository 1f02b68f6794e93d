import type { VersionRange } from '@lograft/protocol';
import { type ClientError, FinalError, invalidArgument } from '../client-error.ts';
import { partitionLabel } from '../cluster/topic.ts';
import type { Assignment } from './assignment.ts';
import type { Position } from './backlog.ts';
import type { Claim } from './claim.ts';
import type { Cursor } from './cursor.ts';
import type { Offsets, TransactionalProducer } from './group/offsets.ts';

/** Names the method by which a producer gets an `Input` from a consumer, and keeps it from users. */
export const TAKE_INPUT: unique symbol = Symbol('takeInput');

/** A record or a batch as a transaction sees it. It hears exactly one outcome, or a doubt and then an abort. */
export interface Input {
  readonly groupId: string;
  /** Why it can no longer be committed, if it cannot. */
  readonly loss: ClientError | undefined;
  /** One attempt. */
  commit(producer: TransactionalProducer, versions: Partial<VersionRange>): Promise<void>;
  onCommitted(): void;
  onAborted(): void;
  onDoubt(error: ClientError): void;
}

/**
 * What was in hand, tied to the pass over its partition that gave it. Once that pass is dropped, by a rebalance or
 * a seek, the same records are read again, here or elsewhere, so this reading of them must not be committed.
 */
export class HeldInput implements Input {
  private readonly claim: Claim;
  private readonly cursor: Cursor;
  private readonly firstOffset: number;
  private readonly end: Position;

  constructor(
    consumed: object,
    private readonly assignment: Assignment,
    private readonly offsets: Offsets,
    private readonly endConsumer: (error: ClientError) => void,
  ) {
    const claim = [...assignment.inbox.claims].find(({ inHand }) => inHand === consumed);
    if (claim === undefined) {
      throw invalidArgument(
        "consumed must be the record or the batch that the consumer's loop has in hand, and serves one " +
          'transaction: after an abort, the loop gives it again.',
      );
    }
    claim.inHand = undefined;
    claim.isInTransaction = true;
    this.claim = claim;
    this.cursor = claim.cursor;
    this.firstOffset = claim.firstOffsetInHand;
    const { offset, leaderEpoch } = claim.cursor.backlog;
    this.end = { offset, leaderEpoch };
  }

  get groupId(): string {
    return this.offsets.groupId;
  }

  get loss(): ClientError | undefined {
    if (!this.cursor.isDropped) return undefined;
    const message = `The consumer has lost ${partitionLabel(this.claim)}, or has moved in it, since it read the input.`;
    return new FinalError('REBALANCE_IN_PROGRESS', message);
  }

  async commit(producer: TransactionalProducer, versions: Partial<VersionRange>): Promise<void> {
    const { loss, claim, end } = this;
    if (loss !== undefined) throw loss;
    await this.offsets.attemptWithin(producer, versions, claim, end);
  }

  onCommitted(): void {
    this.release();
    this.offsets.onCommittedWithin(this.claim, this.end);
  }

  onAborted(): void {
    this.release();
    if (!this.cursor.isDropped)
      this.assignment.seek(this.claim, { offset: this.firstOffset, leaderEpoch: -1 });
  }

  /** Only the group's offset can say where reading goes on, and the next consumer asks for it. */
  onDoubt(error: ClientError): void {
    this.claim.abandonProgress();
    this.endConsumer(error);
  }

  private release(): void {
    this.claim.isInTransaction = false;
    this.assignment.inbox.changed.notify();
  }
}
