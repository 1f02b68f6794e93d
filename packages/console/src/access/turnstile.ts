import { CallError } from '../failure.ts';
import type { Subject } from '../surroundings.ts';

const MAX_CALLS = 48;
/** A browser makes six at once. */
const MAX_CALLS_PER_VISITOR = 16;

/** Bounds the calls under way, and so the memory and the connections that the console can take from its node. */
export class Turnstile {
  private readonly inside = new Set<{ readonly visitor: string }>();

  async pass<Result>({ principal, address }: Subject, work: () => Promise<Result>): Promise<Result> {
    const ticket = { visitor: `${address} ${principal}` };
    const ownCount = [...this.inside].filter(({ visitor }) => visitor === ticket.visitor).length;
    if (this.inside.size >= MAX_CALLS || ownCount >= MAX_CALLS_PER_VISITOR)
      throw new CallError(
        429,
        'TOO_MANY_CALLS',
        'The console is busy with other calls. Try again in a moment.',
      );
    this.inside.add(ticket);
    try {
      return await work();
    } finally {
      this.inside.delete(ticket);
    }
  }
}
