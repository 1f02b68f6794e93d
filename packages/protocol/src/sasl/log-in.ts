import type { Host } from '@lograft/host';
import type { Connection } from '../connection/connection.ts';
import { ErrorCode, errorName, type ErrorName } from '../error-codes.ts';
import { SaslAuthenticate, SaslHandshake } from '../messages/sasl.ts';
import type { ResponseOf } from '../schema/api.ts';
import { ProtocolError } from '../schema/reader.ts';
import { type SaslCredentials, SCRAM_ITERATIONS, type ScramMechanism } from './mechanisms.ts';
import { SaltedPasswords } from './salted-passwords.ts';
import { clientProof, isSameSecret, scramKeys, serverSignature } from './scram-keys.ts';
import { escapeName, parseServerFinal, parseServerFirst } from './tokens.ts';

/** Both APIs have had this version since Kafka 2.2, so there is nothing to negotiate. */
const VERSION = 1;
const NONCE_BYTES = 24;

/** One side has refused the other. Unlike other errors of a connection, trying again is unlikely to help. */
export class LoginError extends ProtocolError {
  constructor(
    readonly error: ErrorName,
    message: string,
  ) {
    super(message);
  }
}

/**
 * Logs a connection in, or in again, while nothing else is sent on it. Resolves with the session's lifetime in
 * milliseconds, or 0 if it has no end. Rejects with a `ConnectionError`, and then the connection is closed.
 */
export type LogIn = (connection: Connection, timeoutMs: number) => Promise<number>;

type Answer = ResponseOf<typeof SaslAuthenticate>;
type Send = (token: string) => Promise<Answer>;

/** Make one for all the connections of a user: it hashes the password once for each salt. */
export function createLogIn(host: Pick<Host, 'random' | 'work'>, credentials: SaslCredentials): LogIn {
  const { mechanism, username, password } = credentials;
  const saltedPasswords = new SaltedPasswords(host.work, password);

  async function scram(variant: ScramMechanism, send: Send): Promise<Answer> {
    const nonce = host.random.bytes(NONCE_BYTES).toString('base64url');
    return proveByScram({ mechanism: variant, username, nonce, saltedPasswords }, send);
  }

  return async function logIn(connection, timeoutMs) {
    async function send(token: string): Promise<Answer> {
      const request = { authBytes: Buffer.from(token) };
      const answer = await connection.request(SaslAuthenticate, VERSION, request, timeoutMs);
      if (answer.errorCode === ErrorCode.NONE) return answer;
      const error = errorName(answer.errorCode);
      throw new LoginError(error, answer.errorMessage ?? `the login was refused with ${error}`);
    }
    try {
      checkHandshake(mechanism, await connection.request(SaslHandshake, VERSION, { mechanism }, timeoutMs));
      const last = await (mechanism === 'PLAIN'
        ? send(`\0${username}\0${password}`)
        : scram(mechanism, send));
      return Math.max(0, last.sessionLifetimeMs);
    } catch (error) {
      connection.close(error instanceof ProtocolError ? error : undefined);
      throw error;
    }
  };
}

function checkHandshake(
  mechanism: string,
  { errorCode, mechanisms }: ResponseOf<typeof SaslHandshake>,
): void {
  const error = errorName(errorCode);
  if (error === 'NONE') return;
  throw new LoginError(
    error,
    error === 'UNSUPPORTED_SASL_MECHANISM'
      ? `the listener does not take ${mechanism}, only ${mechanisms.join(', ')}`
      : `the listener expects no SASL login (${error})`,
  );
}

interface Prover {
  readonly mechanism: ScramMechanism;
  readonly username: string;
  readonly nonce: string;
  readonly saltedPasswords: SaltedPasswords;
}

export async function proveByScram<A extends { readonly authBytes: Buffer }>(
  { mechanism, username, nonce, saltedPasswords }: Prover,
  send: (token: string) => Promise<A>,
): Promise<A> {
  const bare = `n=${escapeName(username)},r=${nonce}`;
  const { authBytes } = await send(`n,,${bare}`);
  const challenge = parseServerFirst(authBytes);
  if (challenge === undefined) throw distrust('sent a malformed SCRAM challenge');
  if (!challenge.nonce.startsWith(nonce) || challenge.nonce === nonce)
    throw distrust("did not add to the client's SCRAM nonce");
  const { min, max } = SCRAM_ITERATIONS;
  if (challenge.iterations < min || challenge.iterations > max)
    throw distrust(`asked for ${challenge.iterations} SCRAM iterations, which is not from ${min} to ${max}`);

  const saltedPassword = await saltedPasswords.get(mechanism, challenge);
  // `biws` is the first message's header, `n,,`, in base 64.
  const withoutProof = `c=biws,r=${challenge.nonce}`;
  const transcript = `${bare},${authBytes.toString()},${withoutProof}`;
  const proof = clientProof(mechanism, saltedPassword, transcript);
  const last = await send(`${withoutProof},p=${proof.toString('base64')}`);

  const expected = serverSignature(mechanism, scramKeys(mechanism, saltedPassword), transcript);
  if (!isSameSecret(parseServerFinal(last.authBytes) ?? '', expected))
    throw distrust("could not prove that it knows the user's password");
  return last;
}

function distrust(fault: string): LoginError {
  return new LoginError('SASL_AUTHENTICATION_FAILED', `the server ${fault}`);
}
