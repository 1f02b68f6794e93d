import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { Session } from '../contract.ts';
import { CallError } from '../failure.ts';
import type { Surroundings, Visitor } from '../surroundings.ts';
import { Sessions, type User } from './sessions.ts';

export type Visit = Context<{ Bindings: { visitor: Visitor } }>;

const COOKIE = { path: '/', secure: true, httpOnly: true, sameSite: 'Strict' } as const;
const NEEDS_TLS =
  'This cluster has logins, and the console takes passwords only over TLS. Set http.listener=https://HOST:PORT on this node.';

/** Decides whose rights a request has. */
export class Door {
  private readonly sessions: Sessions;

  constructor(private readonly surroundings: Surroundings) {
    this.sessions = new Sessions(surroundings.host.clock);
  }

  async describe(visit: Visit): Promise<Session> {
    const canSignOut = this.sessions.find(tokenOf(visit)) !== undefined;
    return this.sessionOf(visit, await this.userOf(visit), canSignOut);
  }

  async admit(visit: Visit): Promise<User> {
    this.checkOpen(visit);
    const user = await this.userOf(visit);
    if (user === undefined) throw signedOut();
    return user;
  }

  async signIn(visit: Visit, name: string, password: string): Promise<Session> {
    this.checkOpen(visit);
    if (!this.surroundings.needsSignIn) return this.describe(visit);
    const verdict = await visit.env.visitor.signIn(name, password);
    if (!verdict.ok) throw new CallError(verdict.status, 'SASL_AUTHENTICATION_FAILED', verdict.message);
    this.sessions.end(tokenOf(visit));
    setCookie(visit, cookieName(visit), this.sessions.begin(verdict), COOKIE);
    return this.sessionOf(visit, verdict, true);
  }

  signOut(visit: Visit): Promise<Session> {
    this.sessions.end(tokenOf(visit));
    deleteCookie(visit, cookieName(visit), COOKIE);
    return this.describe(visit);
  }

  private async userOf(visit: Visit): Promise<User | undefined> {
    if (this.isClosed(visit)) return undefined;
    const user = this.sessions.find(tokenOf(visit));
    if (user !== undefined) return user;
    const verdict = await visit.env.visitor.identify();
    return verdict.ok ? verdict : undefined;
  }

  private sessionOf(visit: Visit, user: User | undefined, canSignOut: boolean): Session {
    const { needsSignIn, isReadOnly, faults } = this.surroundings;
    const traits = { isReadOnly, hasFaults: faults !== undefined };
    if (!needsSignIn) return { access: 'open', ...traits };
    if (this.isClosed(visit)) return { access: 'closed', reason: NEEDS_TLS, ...traits };
    if (user === undefined) return { access: 'signed-out', ...traits };
    return { access: 'signed-in', user: user.principal.replace(/^User:/, ''), canSignOut, ...traits };
  }

  private isClosed(visit: Visit): boolean {
    return this.surroundings.needsSignIn && !visit.env.visitor.isEncrypted;
  }

  private checkOpen(visit: Visit): void {
    if (this.isClosed(visit)) throw new CallError(403, 'NEEDS_TLS', NEEDS_TLS);
  }
}

export function signedOut(): CallError {
  return new CallError(401, 'SIGNED_OUT', 'Sign in with the name and password of a Kafka user.');
}

/** Browsers share cookies between a host's ports, and each node has its own sessions. */
function cookieName(visit: Visit): string {
  return `__Host-lograft-${new URL(visit.req.url).port}`;
}

function tokenOf(visit: Visit): string {
  return getCookie(visit, cookieName(visit)) ?? '';
}
