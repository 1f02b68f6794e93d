import { type Host, OperatorError } from '@lograft/host';
import { AddFirstUser, quote, type ScramCredential, type UserImage } from '@lograft/metadata';
import {
  type Account,
  isSameSecret,
  type Salting,
  saltPassword,
  SCRAM,
  SCRAM_ITERATIONS,
  SCRAM_MECHANISMS,
  type ScramKeys,
  scramKeys,
  type ScramMechanism,
  scramMechanismOf,
  scramSalt,
} from '@lograft/protocol';
import type { ControllerChannel } from './controller-channel.ts';

const SALT_ENTROPY_BYTES = 17;

/**
 * Gives a cluster that has never had a user its first. Resolves true when this node's image shows the outcome, and
 * false if the node stops first. An old setting must never bring back a deleted user or a changed password.
 */
export async function addFirstUser(
  host: Pick<Host, 'random' | 'work' | 'logger'>,
  controller: ControllerChannel,
  users: UserImage,
  { username, password }: Account,
): Promise<boolean> {
  async function keysFor(mechanism: ScramMechanism, salting: Salting): Promise<ScramKeys> {
    return scramKeys(mechanism, await saltPassword(host.work, mechanism, password, salting));
  }
  async function credentialFor(mechanism: ScramMechanism): Promise<ScramCredential> {
    const salting = {
      salt: scramSalt(host.random.bytes(SALT_ENTROPY_BYTES)),
      iterations: SCRAM_ITERATIONS.min,
    };
    return { mechanism: SCRAM[mechanism].code, ...salting, ...(await keysFor(mechanism, salting)) };
  }
  async function matches(credential: ScramCredential): Promise<boolean> {
    const mechanism = scramMechanismOf(credential.mechanism);
    if (mechanism === undefined) return false;
    return isSameSecret((await keysFor(mechanism, credential)).storedKey, credential.storedKey);
  }

  const credentials = await Promise.all(SCRAM_MECHANISMS.map(credentialFor));
  const outcome = await controller.call(AddFirstUser, { name: username, credentials }, Infinity);
  // With no deadline, only a node that is stopping times out.
  if (!outcome.ok && outcome.error === 'REQUEST_TIMED_OUT') return false;
  if (!outcome.ok) throw new OperatorError(`The controller refused the bootstrap user: ${outcome.message}`);

  const newest = users.byName.get(username)?.credentials.at(-1);
  if (newest === undefined || !(await matches(newest))) {
    const state = newest === undefined ? 'is not among the users' : 'has another password by now';
    host.logger.warn(
      {},
      `The bootstrap user ${quote(username)} ${state}. Only a cluster that has never had a user takes one; ` +
        'change the users with lograft users.',
    );
  }
  return true;
}
