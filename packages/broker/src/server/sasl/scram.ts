import type { ScramCredential } from '@lograft/metadata';
import { quote } from '@lograft/metadata/settings';
import {
  type ClientFirst,
  isValidProof,
  parseClientFinal,
  parseClientFirst,
  SCRAM,
  type ScramKeys,
  type ScramMechanism,
  serverSignature,
} from '@lograft/protocol';
import { credentialOf } from './decoys.ts';
import { lookUp, ownLoginsNamed, type Realm } from './realm.ts';
import { IMPERSONATION, type Lookup, refused, type Step, type Verdict } from './verdict.ts';

const NONCE_BYTES = 24;

/** What the first round has settled. */
interface Challenge {
  readonly mechanism: ScramMechanism;
  readonly first: ClientFirst;
  readonly lookup: Lookup;
  readonly credential: ScramCredential;
  readonly nonce: string;
  readonly text: string;
}

/** The server's side of SCRAM. A name without a credential is challenged like any other, from a decoy. */
export function scram(realm: Realm, mechanism: ScramMechanism): Step {
  return async (token) => {
    const first = parseClientFirst(token);
    if (first === undefined)
      return refused('its first SCRAM message is malformed, or asks for channel binding');
    const { username, authorizationId } = first;
    if (![username, ''].includes(authorizationId)) return IMPERSONATION;

    const lookup = await lookUp(realm, username);
    const decoy = realm.accounts.decoys.credentialFor(username, SCRAM[mechanism].code);
    const credential = credentialOf(lookup.user, SCRAM[mechanism].code) ?? decoy;
    const nonce = first.nonce + realm.host.random.bytes(NONCE_BYTES).toString('base64url');
    const text = `r=${nonce},s=${credential.salt.toString('base64')},i=${credential.iterations}`;
    const challenge = { mechanism, first, lookup, credential, nonce, text };
    return { kind: 'challenge', token: Buffer.from(text), next: (last) => judge(realm, challenge, last) };
  };
}

async function judge(realm: Realm, challenge: Challenge, token: Buffer): Promise<Verdict> {
  const { mechanism, first, lookup, credential, nonce } = challenge;
  const { username, user } = lookup;
  const last = parseClientFinal(token);
  if (last?.proof.length !== SCRAM[mechanism].keyBytes) return refused('its last SCRAM message is malformed');
  // Before 2.6.1, librdkafka writes its own part of the nonce twice. The proof covers the challenge all the same.
  if (last.header !== first.header || ![nonce, first.nonce + nonce].includes(last.nonce))
    return refused('its last SCRAM message does not answer the challenge');

  const transcript = `${first.bare},${challenge.text},${last.withoutProof}`;
  const isProved = (keys: ScramKeys): boolean => isValidProof(mechanism, keys, transcript, last.proof);
  // The node's own password is tried under the salt that was sent, since the user's may have been changed.
  const ownLogins = ownLoginsNamed(realm, username);
  const ownKeys = (await Promise.all(ownLogins.map((login) => login.keysLike(credential)))).find(isProved);
  const voucher =
    isProved(credential) && user ? { userId: user.id, mechanism: credential.mechanism } : undefined;
  const keys = voucher ? credential : ownKeys;
  if (keys !== undefined) {
    return {
      kind: 'accepted',
      token: Buffer.from(`v=${serverSignature(mechanism, keys, transcript).toString('base64')}`),
      identity: { username, voucher, isOwn: ownKeys !== undefined },
      lookup: voucher && lookup,
    };
  }
  if (user?.credentials.includes(credential) || ownLogins.length > 0)
    return refused(`the password is wrong for ${quote(username)}`, lookup);
  return refused(`there is no ${user ? `${mechanism} credential for` : 'user'} ${quote(username)}`, lookup);
}
