import { createHash, createHmac, pbkdf2Sync, randomUUID } from 'node:crypto';
import {
  type Api,
  decodeResponse,
  errorName,
  Metadata,
  type RequestInput,
  type ResponseOf,
  SaslAuthenticate,
  SaslHandshake,
} from '@lograft/protocol';
import type { Login } from '../../support/access.ts';
import { type RawConnection, requestFrame } from '../../support/raw-connection.ts';

/** Sends one token, and gives the one that answers it, or nothing at a refusal. */
type Carrier = (token: string) => Promise<string | undefined>;

/** SASL by hand, with none of the product's code for it. The transcript has what must not differ from one broker to another. */
export class Conversation {
  readonly transcript: string[] = [];

  constructor(private readonly connection: RawConnection) {}

  async shakeHands(mechanism: string, version = 1): Promise<void> {
    const reply = await this.#ask(SaslHandshake, version, { mechanism });
    if (reply) this.#note(`handshake ${errorName(reply.errorCode)}`, reply.mechanisms.toSorted().join());
  }

  /** A token inside SaslAuthenticate. */
  readonly framed: Carrier = async (token) => {
    const reply = await this.#ask(SaslAuthenticate, 2, { authBytes: Buffer.from(token) });
    if (reply === undefined) return undefined;
    const { errorCode, errorMessage, authBytes, sessionLifetimeMs } = reply;
    if (errorCode !== 0) {
      // Programs look for the words of a failed login, and no others.
      const isFailedLogin = errorName(errorCode) === 'SASL_AUTHENTICATION_FAILED';
      this.#note(errorName(errorCode), isFailedLogin ? String(errorMessage) : '');
      return undefined;
    }
    this.#note(describeToken(authBytes), Number(sessionLifetimeMs) > 0 ? 'with a lifetime' : '');
    return authBytes.toString();
  };

  /** A token with a length and no header. */
  readonly bare: Carrier = async (token) => {
    const frame = Buffer.from(`size${token}`);
    frame.writeInt32BE(frame.length - 4);
    const reply = await this.#exchange(frame);
    if (reply) this.#note(describeToken(reply));
    return reply?.toString();
  };

  async logIn(login: Login, handshakeVersion = 1): Promise<void> {
    await this.shakeHands(login.mechanism, handshakeVersion);
    await this.prove(login, handshakeVersion === 0 ? this.bare : this.framed);
  }

  async prove({ mechanism, username, password }: Login, carry: Carrier, actingAs = ''): Promise<void> {
    if (mechanism === 'PLAIN') {
      await carry(`${actingAs}\0${username}\0${password}`);
      return;
    }

    // RFC 5802, section 3.
    const digest = mechanism === 'SCRAM-SHA-256' ? 'sha256' : 'sha512';
    const hmac = (key: Buffer, text: string): Buffer => createHmac(digest, key).update(text).digest();
    const header = `n,${actingAs && `a=${actingAs}`},`;
    const opening = `n=${username},r=${randomUUID()}`;
    const challenge = await carry(header + opening);
    if (challenge === undefined) return;
    const [nonce, salt = '', iterations] = challenge.split(',').map((part) => part.slice(2));
    const keyBytes = createHash(digest).digest().length;
    const salted = pbkdf2Sync(password, Buffer.from(salt, 'base64'), Number(iterations), keyBytes, digest);
    const closing = `c=${btoa(header)},r=${nonce}`;
    const signed = [opening, challenge, closing].join();
    const clientKey = hmac(salted, 'Client Key');
    const signature = hmac(createHash(digest).update(clientKey).digest(), signed);
    const proof = Buffer.from(clientKey.map((byte, index) => byte ^ signature[index]!));
    const last = await carry(`${closing},p=${proof.toString('base64')}`);
    if (last !== undefined && last !== `v=${hmac(hmac(salted, 'Server Key'), signed).toString('base64')}`)
      this.#note('which is false');
  }

  /** Says whether an ordinary request is answered. */
  async isServed(): Promise<boolean> {
    const reply = await this.#ask(Metadata, 4, { topics: [], allowAutoTopicCreation: false });
    if (reply === undefined) return false;
    this.#note(reply.brokers.length > 0 ? 'served' : 'empty reply');
    return reply.brokers.length > 0;
  }

  async #ask<A extends Api>(
    api: A,
    version: number,
    body: RequestInput<A>,
  ): Promise<ResponseOf<A> | undefined> {
    const frame = await this.#exchange(requestFrame(api, version, body));
    return frame && decodeResponse(api, version, frame).body;
  }

  async #exchange(frame: Buffer): Promise<Buffer | undefined> {
    if (this.transcript.at(-1) === 'closed') return undefined;
    this.connection.write(frame);
    const reply = await this.connection.nextFrame();
    if (reply !== 'closed') return reply;
    this.#note('closed');
    return undefined;
  }

  #note(event: string, detail = ''): void {
    this.transcript.push(detail === '' ? event : `${event} (${detail})`);
  }
}

function describeToken(token: Buffer): string {
  const text = token.toString();
  if (/^r=[^,]+,s=[^,]+,i=\d+$/.test(text)) return 'challenge';
  return text.startsWith('v=') ? 'signature' : `token of ${token.length} bytes`;
}

/** Runs `talk` on a connection of its own, then tries an ordinary request, and gives the transcript. */
export async function converse(
  opening: Promise<RawConnection>,
  talk: (conversation: Conversation) => Promise<unknown>,
): Promise<string[]> {
  const connection = await opening;
  const conversation = new Conversation(connection);
  try {
    await talk(conversation);
    await conversation.isServed();
    return conversation.transcript;
  } finally {
    connection.close();
  }
}
