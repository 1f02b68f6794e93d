import { type Refusal, refusal, SCRAM_ITERATIONS, scramMechanismOf } from '@lograft/protocol';
import { quote } from '../settings/index.ts';

/** Kafka has neither bound. Every node holds every user in memory. */
const MAX_NAME_LENGTH = 255;
const MAX_SALT_BYTES = 256;

const unacceptable = (message: string): Refusal => refusal('UNACCEPTABLE_CREDENTIAL', message);

export function nodeUserRefusal(name: string): Refusal {
  const message = `${quote(name)} can log in as a node, so only a super user may change it.`;
  return refusal('CLUSTER_AUTHORIZATION_FAILED', message);
}

export function faultInCredentialKey(name: string, mechanism: number): Refusal | undefined {
  if (name === '') return unacceptable('Username must not be empty');
  if (name.length > MAX_NAME_LENGTH)
    return unacceptable(`Username must not be longer than ${MAX_NAME_LENGTH} characters`);
  if (scramMechanismOf(mechanism) === undefined)
    return refusal('UNSUPPORTED_SASL_MECHANISM', 'Unknown SCRAM mechanism');
  return undefined;
}

export function faultInCredential(
  name: string,
  { mechanism, iterations, salt }: { mechanism: number; iterations: number; salt: Buffer },
): Refusal | undefined {
  const fault = faultInCredentialKey(name, mechanism);
  if (fault !== undefined) return fault;
  if (iterations < SCRAM_ITERATIONS.min) return unacceptable('Too few iterations');
  if (iterations > SCRAM_ITERATIONS.max) return unacceptable('Too many iterations');
  if (salt.length > MAX_SALT_BYTES)
    return unacceptable(`Salt must not be longer than ${MAX_SALT_BYTES} bytes`);
  return undefined;
}
