import { Condition } from '@lograft/host';
import { quote } from '@lograft/metadata/settings';
import {
  type Api,
  ApiVersions,
  type Call,
  decodeRequest,
  encodeResponse,
  ErrorCode,
  FIRST_PRIVATE_KEY,
  FRAME_PREFIX_BYTES,
  isSaslMechanism,
  ProtocolError,
  readRequestHeader,
  type RequestHeader,
  type RequestOf,
  SaslAuthenticate,
  SaslHandshake,
  type SaslMechanism,
} from '@lograft/protocol';
import { plain } from './plain.ts';
import type { Realm } from './realm.ts';
import { scram } from './scram.ts';
import { type Identity, type Lookup, refused, type Step, type Verdict } from './verdict.ts';

/** As in Kafka. */
const MIN_REAUTH_INTERVAL_MS = 1000;
/** Only tagged fields count, of which these requests have none. */
const MAX_ELEMENTS = 16;

interface Requests {
  dispatch(frame: Buffer, header: RequestHeader, call: Call): Promise<Buffer[] | undefined>;
  answerApiVersions(frame: Buffer, header: RequestHeader): Buffer[];
}

export interface SessionOwner {
  readonly address: string;
  /** It has been served as another node. */
  readonly isPeer: boolean;
  onIdentity(identity: Identity): void;
  /** Logs why the connection is about to be closed. */
  report(cause: string): void;
  close(): void;
}

/** A login under way, from its handshake to its verdict. */
interface Exchange {
  readonly mechanism: SaslMechanism;
  /** After version 0 of the handshake, tokens have a length and no header. */
  readonly isBare: boolean;
  step: Step;
}

/** The logins of one connection: the first, and those that renew it. It is given one frame at a time. */
export class SaslSession {
  identity: Identity | undefined;
  /** The last answer was a refusal, and the connection is to be closed once that has left. */
  hasFailed = false;
  isClosed = false;
  private exchange: Exchange | undefined;
  private mechanism: SaslMechanism | undefined;
  private expiryMs = Infinity;
  private lastReauthMs = -Infinity;
  private readonly closing: Condition;

  constructor(
    private readonly realm: Realm,
    private readonly dispatcher: Requests,
    private readonly owner: SessionOwner,
  ) {
    this.closing = new Condition(realm.host.clock);
  }

  get address(): string {
    return this.owner.address;
  }

  /** Stands before the dispatcher once logged in. As in Kafka, a session's end is noticed by its next request. */
  dispatch(frame: Buffer, header: RequestHeader, call: Call): Promise<Buffer[] | undefined> {
    if (this.expiryMs === Infinity) return this.dispatcher.dispatch(frame, header, call);
    if (this.hasFailed) return Promise.resolve(undefined);
    const nowMs = this.realm.host.clock.monotonicMs();
    const isHandshake = header.apiKey === SaslHandshake.key && header.version > 0;
    if (this.exchange || (isHandshake && nowMs - this.lastReauthMs >= MIN_REAUTH_INTERVAL_MS)) {
      if (this.exchange === undefined) this.lastReauthMs = nowMs;
      return this.answer(frame).finally(() => this.hasFailed && call.afterReply(() => this.owner.close()));
    }
    // Nodes never log in again. The dispatcher serves private APIs to nobody else, and ApiVersions is their probe.
    const isProbe = header.apiKey === ApiVersions.key && this.identity?.isOwn === true;
    if (nowMs > this.expiryMs && header.apiKey < FIRST_PRIVATE_KEY && !isProbe)
      return Promise.reject(new ProtocolError('it did not log in again within connections.max.reauth.ms'));
    return this.dispatcher.dispatch(frame, header, call);
  }

  /** Takes one frame of a login. Throws a ProtocolError at any other. */
  async answer(frame: Buffer): Promise<Buffer[]> {
    const { exchange } = this;
    if (exchange?.isBare) {
      const token = await this.advance(exchange, frame);
      // This form has no way to say no, but to hang up.
      return token === undefined ? [] : [lengthOf(token), token];
    }
    const header = readRequestHeader(frame);
    if (exchange !== undefined && header.apiKey === SaslAuthenticate.key)
      return this.authenticate(exchange, header, frame);
    if (header.apiKey === SaslHandshake.key) return this.shakeHands(header, frame);
    if (exchange === undefined && header.apiKey === ApiVersions.key)
      return this.dispatcher.answerApiVersions(frame, header);
    const moment =
      exchange === undefined ? 'before logging in, and this listener needs SASL' : 'in the middle of a login';
    throw new ProtocolError(`it sent a request with API key ${header.apiKey} ${moment}`);
  }

  onRevoked(): void {
    const { identity } = this;
    if (identity === undefined) return;
    if (identity.isOwn && this.owner.isPeer) return this.become({ ...identity, voucher: undefined });
    this.realm.accounts.forget(this);
    this.owner.report(`the credential of its user ${quote(identity.username)} was deleted`);
    this.owner.close();
  }

  close(): void {
    this.isClosed = true;
    this.closing.close();
    this.realm.accounts.forget(this);
  }

  private async shakeHands(header: RequestHeader, frame: Buffer): Promise<Buffer[]> {
    const { mechanism } = decode(SaslHandshake, header, frame);
    const mechanisms = [...this.realm.config.sessionLifetimesMs.keys()];
    const reply = (errorCode: number): Buffer[] =>
      encodeResponse(SaslHandshake, header, { errorCode, mechanisms });
    if (this.exchange !== undefined) {
      await this.fail('it began a login in the middle of another');
      return reply(ErrorCode.ILLEGAL_SASL_STATE);
    }
    if (!isSaslMechanism(mechanism) || !mechanisms.includes(mechanism)) {
      // Our client names none when it wants to know why it was hung up on.
      const asked =
        mechanism === '' ? 'it named no SASL mechanism' : `it asked to log in by ${quote(mechanism)}`;
      await this.fail(`${asked}, and the listener takes ${mechanisms.join(', ')}`);
      return reply(ErrorCode.UNSUPPORTED_SASL_MECHANISM);
    }
    this.exchange = { mechanism, isBare: header.version === 0, step: this.firstStep(mechanism) };
    return reply(ErrorCode.NONE);
  }

  private firstStep(mechanism: SaslMechanism): Step {
    if (mechanism !== (this.mechanism ?? mechanism))
      return async () => refused(`its session began with ${this.mechanism}`);
    return mechanism === 'PLAIN' ? plain(this.realm, this) : scram(this.realm, mechanism);
  }

  private async authenticate(exchange: Exchange, header: RequestHeader, frame: Buffer): Promise<Buffer[]> {
    const failure = failureMessage(exchange.mechanism, this.identity !== undefined);
    const token = await this.advance(exchange, decode(SaslAuthenticate, header, frame).authBytes);
    const isAccepted = token !== undefined && this.exchange === undefined;
    return encodeResponse(SaslAuthenticate, header, {
      errorCode: token === undefined ? ErrorCode.SASL_AUTHENTICATION_FAILED : ErrorCode.NONE,
      errorMessage: token === undefined ? failure : '',
      authBytes: token ?? Buffer.alloc(0),
      sessionLifetimeMs: isAccepted ? this.lifetimeMs(exchange.mechanism) : 0,
    });
  }

  /** Gives the token to answer with, or none for a refusal. */
  private async advance(exchange: Exchange, token: Buffer): Promise<Buffer | undefined> {
    const startMs = this.realm.host.clock.monotonicMs();
    const verdict = this.sameUser(await exchange.step(token));
    if (verdict.kind === 'challenge') {
      exchange.step = verdict.next;
      return verdict.token;
    }
    if (verdict.kind === 'refused' || this.isClosed) {
      const cause = verdict.kind === 'refused' ? verdict.cause : 'it did not wait for the answer';
      await this.fail(`its login by ${exchange.mechanism} failed, as ${cause}`, startMs);
      if (verdict.lookup?.isUpToDate === false)
        throw new ProtocolError('this broker has not joined its cluster yet');
      this.checkUnchanged(verdict.lookup);
      return undefined;
    }
    this.checkUnchanged(verdict.lookup);
    this.exchange = undefined;
    this.mechanism = exchange.mechanism;
    this.expiryMs = this.realm.host.clock.monotonicMs() + (this.lifetimeMs(exchange.mechanism) || Infinity);
    this.realm.accounts.watch(this);
    this.become(verdict.identity);
    return verdict.token;
  }

  private sameUser(verdict: Verdict): Verdict {
    const before = this.identity?.username;
    if (verdict.kind !== 'accepted' || [undefined, verdict.identity.username].includes(before))
      return verdict;
    return refused(
      `it tried to renew the session of ${quote(before ?? '')} as ${quote(verdict.identity.username)}`,
    );
  }

  /** Clients give up for good at a refusal. A verdict that may be out of date closes the connection, and they try again. */
  private checkUnchanged(lookup: Lookup | undefined): void {
    if (lookup !== undefined && this.realm.accounts.users.byName.get(lookup.username) !== lookup.user)
      throw new ProtocolError(`the user ${quote(lookup.username)} was changed during its login`);
  }

  /** The delay runs from the request's arrival, so that it hides the time that the check took. */
  private async fail(cause: string, startMs?: number): Promise<void> {
    const { host, config } = this.realm;
    const spentMs = startMs === undefined ? 0 : host.clock.monotonicMs() - startMs;
    this.owner.report(cause);
    await this.closing.until(() => false, config.failureDelayMs - spentMs);
    this.exchange = undefined;
    this.hasFailed = true;
  }

  private become(identity: Identity): void {
    this.identity = identity;
    this.owner.onIdentity(identity);
  }

  private lifetimeMs(mechanism: SaslMechanism): number {
    return this.realm.config.sessionLifetimesMs.get(mechanism) ?? 0;
  }
}

function decode<A extends Api>(api: A, { version }: RequestHeader, frame: Buffer): RequestOf<A> {
  if (version < api.versions.min || version > api.versions.max)
    throw new ProtocolError(`version ${version} of ${api.name} is not served`);
  return decodeRequest(api, version, frame, MAX_ELEMENTS);
}

/** In Kafka's words, which programs look for. They are the same whatever the cause. */
function failureMessage(mechanism: SaslMechanism, isRenewal: boolean): string {
  if (mechanism === 'PLAIN') return 'Authentication failed: Invalid username or password';
  const during = isRenewal ? 're-authentication' : 'authentication';
  return `Authentication failed during ${during} due to invalid credentials with SASL mechanism ${mechanism}`;
}

function lengthOf(token: Buffer): Buffer {
  const prefix = Buffer.alloc(FRAME_PREFIX_BYTES);
  prefix.writeInt32BE(token.length);
  return prefix;
}
