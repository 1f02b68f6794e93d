import { ANONYMOUS, quote } from '@lograft/metadata';
import { auth } from 'hono/utils/basic-auth';
import type { Node } from '../node.ts';
import { isLoopback, principalOf } from '../settings/index.ts';
import type { HttpConnection } from './connection.ts';
import type { Site } from './site.ts';

export type SignIn =
  | {
      readonly ok: true;
      readonly principal: string;
      readonly address: string;
      /** False once the user has been deleted or changed. Whatever outlasts its request must keep asking. */
      readonly isCurrent: () => boolean;
    }
  | {
      readonly ok: false;
      readonly reason: keyof typeof REFUSALS;
      readonly status: 401 | 403 | 503;
      /** Fit to show to the visitor. */
      readonly message: string;
    };

const REFUSALS = {
  missing: { status: 401, message: 'Sign in with the name and password of a Kafka user.' },
  wrong: { status: 401, message: 'The name or the password is wrong.' },
  insecure: {
    status: 403,
    message: 'Passwords are taken only over TLS or from this machine. Set http.listener=https://HOST:PORT.',
  },
  starting: { status: 503, message: 'This node has not joined its cluster yet, so it knows no users.' },
} as const;

const refuse = (reason: keyof typeof REFUSALS): SignIn => ({ ok: false, reason, ...REFUSALS[reason] });

/** Whoever sent one request. */
export class Visitor {
  constructor(
    private readonly site: Site,
    private readonly connection: Pick<HttpConnection, 'address' | 'encrypted' | 'subject'>,
    private readonly request: Request,
    private readonly warn: (what: string) => void,
  ) {}

  get address(): string {
    return this.connection.address;
  }

  get isEncrypted(): boolean {
    return this.connection.encrypted;
  }

  /** Whether a password that it sent would stay off the network, or be encrypted on it. */
  get isPrivate(): boolean {
    return this.connection.encrypted || isLoopback(this.connection.address);
  }

  /** By HTTP Basic, else by its certificate. On a cluster without authentication, everybody is `User:ANONYMOUS`. */
  async identify(): Promise<SignIn> {
    const { sasl, tls } = this.site.http;
    if (sasl === undefined) return this.admit(ANONYMOUS);
    const basic = auth(this.request);
    if (basic !== undefined) return this.signIn(basic.username, basic.password);
    const { subject } = this.connection;
    if (tls === undefined || subject === undefined) return refuse('missing');
    if (this.caughtUpNode() === undefined) return refuse('starting');
    const principal = principalOf(tls.principalRules, subject);
    if (principal !== undefined) return this.admit(principal);
    this.warn(`could not sign in, as ssl.principal.mapping.rules gives no name to ${quote(subject)}`);
    return refuse('missing');
  }

  /** A right password is hashed once. A wrong one is queued, delayed and logged like any failed login. */
  async signIn(username: string, password: string): Promise<SignIn> {
    const { sasl } = this.site.http;
    if (sasl === undefined) return this.admit(ANONYMOUS);
    if (!this.isPrivate) {
      this.warn(`sent the password of ${quote(username)} without TLS, and was refused`);
      return refuse('insecure');
    }
    const node = this.caughtUpNode();
    if (node === undefined) return refuse('starting');
    const claim = { username, password, address: this.connection.address, signal: this.request.signal };
    const verdict = await node.judgePassword(sasl, claim);
    if (verdict.ok) return this.admit(verdict.principal, verdict.isCurrent);
    this.warn(`could not sign in, as ${verdict.cause}`);
    return refuse('wrong');
  }

  /** A starting node's users and ACLs may be out of date. */
  private caughtUpNode(): Node | undefined {
    return this.site.members().find(({ node }) => node?.hasJoined)?.node;
  }

  private admit(principal: string, isCurrent = (): boolean => true): SignIn {
    return { ok: true, principal, address: this.connection.address, isCurrent };
  }
}
