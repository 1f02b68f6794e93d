import type { ProducerIdentity, Sender } from './sender.ts';

const MAX_EPOCH = 2 ** 15 - 1;
const SEQUENCE_COUNT = 2 ** 31;

/** An idempotent producer's place in one partition. Brokers keep it by partition, the epoch included. */
export class Sequence {
  private identity: ProducerIdentity | undefined;
  private isIdentitySpent = false;
  private baseSequence = 0;

  constructor(private readonly identities: Pick<Sender, 'identity' | 'newIdentity'>) {}

  /** What to stamp on the next batch. It stays the same until `advance` or `restart`. */
  async next(): Promise<ProducerIdentity & { baseSequence: number }> {
    if (this.identity === undefined) {
      const identity = await (this.isIdentitySpent
        ? this.identities.newIdentity()
        : this.identities.identity());
      this.identity ??= identity;
    }
    return { ...this.identity, baseSequence: this.baseSequence };
  }

  advance(recordCount: number): void {
    this.baseSequence = (this.baseSequence + recordCount) % SEQUENCE_COUNT;
  }

  /**
   * Starts again under a new epoch, for when we cannot know what the broker holds. Reusing a sequence could
   * make it acknowledge a new batch as the duplicate of an old one, and store nothing.
   */
  restart(): void {
    if (this.identity === undefined) return;
    const producerEpoch = this.identity.producerEpoch + 1;
    this.isIdentitySpent = producerEpoch > MAX_EPOCH;
    this.identity = this.isIdentitySpent ? undefined : { ...this.identity, producerEpoch };
    this.baseSequence = 0;
  }
}
