import type { AnyRecord } from './backlog.ts';
import { Hand } from './hand.ts';
import type { Session } from './session.ts';

const DONE = { done: true, value: undefined } as const;

interface Source<Item> {
  readonly atOnce: (hand: Hand) => Item | undefined;
  /** Undefined once nothing more is handed out. */
  readonly soon: (hand: Hand) => Promise<Item | undefined>;
}

/** The iterator of a `for await`. It is written out, since a generator would cost several promises a record. */
export class Loop<Item> implements AsyncIterator<Item, undefined> {
  private readonly hand: Hand;
  private waiting: Promise<IteratorResult<Item, undefined>> | undefined;
  private isOver = false;

  constructor(
    private readonly session: Session,
    private readonly source: Source<Item>,
  ) {
    this.hand = new Hand(session.assignment.inbox);
  }

  next(): Promise<IteratorResult<Item, undefined>> {
    if (this.waiting !== undefined) return this.waiting.then(() => this.next());
    const value = this.source.atOnce(this.hand);
    if (value !== undefined) return Promise.resolve({ done: false, value });
    return (this.waiting = this.wait());
  }

  /** `break`, `return` and `throw` all come here, and none of them finishes what is in hand. */
  async return(): Promise<IteratorResult<Item, undefined>> {
    this.hand.abandon();
    await this.end();
    return DONE;
  }

  private async wait(): Promise<IteratorResult<Item, undefined>> {
    const value = await this.source.soon(this.hand).catch((error: unknown) => {
      this.session.fail(error);
      this.hand.abandon();
      return undefined;
    });
    this.waiting = undefined;
    if (value !== undefined) return { done: false, value };
    await this.end();
    return DONE;
  }

  private async end(): Promise<void> {
    if (this.isOver) return;
    this.isOver = true;
    await this.session.end();
  }
}

export async function runHandlers(
  session: Session,
  handler: (record: AnyRecord) => unknown,
  concurrency: number,
): Promise<void> {
  const work = async (): Promise<void> => {
    const hand = new Hand(session.assignment.inbox);
    try {
      for (;;) {
        const record = hand.recordAtOnce() ?? (await hand.record());
        if (record === undefined) return;
        const result = handler(record);
        if (result !== undefined) await Promise.resolve(result);
      }
    } catch (error) {
      session.failInHand(error);
      hand.abandon();
    }
  };
  await Promise.all(Array.from({ length: concurrency }, work));
  await session.end();
}
