import { type Host, OperatorError } from '@lograft/host';
import { AddFirstUser, type ScramCredential } from '@lograft/metadata';
import {
  type SaslCredentials,
  saltPassword,
  SCRAM,
  SCRAM_ITERATIONS,
  SCRAM_MECHANISMS,
  scramKeys,
  type ScramMechanism,
  scramSalt,
} from '@lograft/protocol';
import type { ControllerChannel } from './controller-channel.ts';

const SALT_ENTROPY_BYTES = 17;

/** Gives a cluster that has never had a user its first, and resolves when this node's image shows the outcome. */
export async function addFirstUser(
  host: Pick<Host, 'random' | 'work'>,
  controller: ControllerChannel,
  { username, password }: Omit<SaslCredentials, 'mechanism'>,
): Promise<boolean> {
  async function credentialFor(mechanism: ScramMechanism): Promise<ScramCredential> {
    const salting = {
      salt: scramSalt(host.random.bytes(SALT_ENTROPY_BYTES)),
      iterations: SCRAM_ITERATIONS.min,
    };
    const keys = scramKeys(mechanism, await saltPassword(host.work, mechanism, password, salting));
    return { mechanism: SCRAM[mechanism].code, ...salting, ...keys };
  }
  const credentials = await Promise.all(SCRAM_MECHANISMS.map(credentialFor));
  const outcome = await controller.call(AddFirstUser, { name: username, credentials }, Infinity);
  // With no deadline, only a node that is stopping times out.
  if (outcome.ok || outcome.error === 'REQUEST_TIMED_OUT') return outcome.ok;
  throw new OperatorError(`The controller refused the bootstrap user: ${outcome.message}`);
}
