import { createHash, randomBytes } from 'node:crypto';
import type { Clock } from '@lograft/host';

const MAX_SESSIONS = 1000;
const MAX_SESSIONS_PER_USER = 20;
const MAX_AGE_MS = 12 * 60 * 60 * 1000;
const MAX_IDLE_MS = 60 * 60 * 1000;

export interface User {
  readonly principal: string;
  /** False once the user has been deleted, or its password changed. */
  readonly isCurrent: () => boolean;
}

interface Session extends User {
  readonly startMs: number;
  usedMs: number;
}

/** Who is signed in at this node. It holds no password, and of each token only a hash. */
export class Sessions {
  /** The longest unused first. */
  private readonly byHash = new Map<string, Session>();

  constructor(private readonly clock: Pick<Clock, 'monotonicMs'>) {}

  /** Gives its token. One user who signs in again and again displaces only their own sessions. */
  begin({ principal, isCurrent }: User): string {
    const own = [...this.byHash].filter(([, session]) => session.principal === principal);
    const [displaced] =
      own.length >= MAX_SESSIONS_PER_USER ? own : this.byHash.size >= MAX_SESSIONS ? this.byHash : [];
    if (displaced !== undefined) this.byHash.delete(displaced[0]);
    const token = randomBytes(32).toString('base64url');
    const nowMs = this.clock.monotonicMs();
    this.byHash.set(hashOf(token), { principal, isCurrent, startMs: nowMs, usedMs: nowMs });
    return token;
  }

  find(token: string): User | undefined {
    const hash = hashOf(token);
    const session = this.byHash.get(hash);
    this.byHash.delete(hash);
    const nowMs = this.clock.monotonicMs();
    if (!session?.isCurrent() || nowMs - session.startMs > MAX_AGE_MS || nowMs - session.usedMs > MAX_IDLE_MS)
      return undefined;
    session.usedMs = nowMs;
    this.byHash.set(hash, session);
    return session;
  }

  end(token: string): void {
    this.byHash.delete(hashOf(token));
  }
}

function hashOf(token: string): string {
  return createHash('sha256').update(token).digest('base64');
}
