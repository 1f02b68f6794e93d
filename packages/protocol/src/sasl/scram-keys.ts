// The arithmetic of RFC 5802. As in Kafka, a password is taken as its UTF-8, without SASLprep.
import { createHash, createHmac, pbkdf2Sync, timingSafeEqual } from 'node:crypto';
import type { Job, Work } from '@lograft/host';
import { SCRAM, type ScramMechanism } from './mechanisms.ts';

export interface Salting {
  readonly salt: Buffer;
  readonly iterations: number;
}

/** What a server keeps in place of a password. It checks a login, and is not enough to make one. */
export interface ScramKeys {
  readonly storedKey: Buffer;
  readonly serverKey: Buffer;
}

interface SaltInput {
  readonly mechanism: ScramMechanism;
  readonly password: string;
  readonly salt: Uint8Array;
  readonly iterations: number;
}

export const saltPasswordJob: Job<SaltInput, Uint8Array> = {
  name: 'saltPassword',
  run: ({ mechanism, password, salt, iterations }) =>
    pbkdf2Sync(password, salt, iterations, SCRAM[mechanism].keyBytes, SCRAM[mechanism].hash),
};

export async function saltPassword(
  work: Work,
  mechanism: ScramMechanism,
  password: string,
  { salt, iterations }: Salting,
): Promise<Buffer> {
  return Buffer.from(await work.run(saltPasswordJob, { mechanism, password, salt, iterations }));
}

/**
 * A salt from 17 or more random bytes, written as Kafka's tools write theirs: 130 bits in base 36. The salt that is
 * made up for an unknown user has this form too, and hides only among salts that share it.
 */
export function scramSalt(entropy: Buffer): Buffer {
  return Buffer.from(BigInt.asUintN(130, BigInt(`0x${entropy.toString('hex')}`)).toString(36));
}

export function scramKeys(mechanism: ScramMechanism, saltedPassword: Buffer): ScramKeys {
  return {
    storedKey: hash(mechanism, hmac(mechanism, saltedPassword, 'Client Key')),
    serverKey: hmac(mechanism, saltedPassword, 'Server Key'),
  };
}

export function clientProof(mechanism: ScramMechanism, saltedPassword: Buffer, transcript: string): Buffer {
  const clientKey = hmac(mechanism, saltedPassword, 'Client Key');
  return xor(clientKey, hmac(mechanism, hash(mechanism, clientKey), transcript));
}

export function isValidProof(
  mechanism: ScramMechanism,
  { storedKey }: ScramKeys,
  transcript: string,
  proof: Buffer,
): boolean {
  const clientKey = xor(proof, hmac(mechanism, storedKey, transcript));
  return isSameSecret(hash(mechanism, clientKey), storedKey);
}

export function serverSignature(
  mechanism: ScramMechanism,
  { serverKey }: ScramKeys,
  transcript: string,
): Buffer {
  return hmac(mechanism, serverKey, transcript);
}

/** Compares digests, so that the time shows neither where the two differ nor whether their lengths do. */
export function isSameSecret(first: Buffer | string, second: Buffer | string): boolean {
  return timingSafeEqual(hash('SCRAM-SHA-256', first), hash('SCRAM-SHA-256', second));
}

function hash(mechanism: ScramMechanism, data: Buffer | string): Buffer {
  return createHash(SCRAM[mechanism].hash).update(data).digest();
}

function hmac(mechanism: ScramMechanism, key: Buffer, text: string): Buffer {
  return createHmac(SCRAM[mechanism].hash, key).update(text).digest();
}

function xor(bytes: Buffer, mask: Buffer): Buffer {
  return Buffer.from(bytes.map((byte, index) => byte ^ (mask[index] ?? 0)));
}
