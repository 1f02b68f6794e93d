import { quote } from '@lograft/metadata/settings';
import { isSameSecret, parsePlain } from '@lograft/protocol';
import { credentialOf } from './decoys.ts';
import type { Applicant } from './hash-queue.ts';
import { lookUp, ownLoginsNamed, type Realm } from './realm.ts';
import { type Identity, IMPERSONATION, type Lookup, refused, type Step, type Verdict } from './verdict.ts';

/** The server's side of PLAIN. */
export function plain(realm: Realm, applicant: Applicant): Step {
  return async (token) => {
    const claim = parsePlain(token);
    if (claim === undefined) return refused('its PLAIN message is malformed, or lacks a name or a password');
    const { username, password, authorizationId } = claim;
    if (![username, ''].includes(authorizationId)) return IMPERSONATION;
    return checkPassword(realm, applicant, username, password);
  };
}

/** A refusal has done the same work whether or not the name is known, and wherever from. */
export async function checkPassword(
  realm: Realm,
  applicant: Applicant,
  username: string,
  password: string,
): Promise<Verdict> {
  const { accounts, config } = realm;
  const own = ownLoginsNamed(realm, username).find((login) => isSameSecret(login.password, password));
  const accept = (voucher: Identity['voucher'], lookup?: Lookup): Verdict => {
    const identity = { username, voucher, isOwn: own !== undefined };
    return { kind: 'accepted', token: Buffer.alloc(0), identity, lookup };
  };
  // A password is never empty.
  if (isSameSecret(config.plainUsers.get(username) ?? '', password)) return accept('settings');

  const lookup = await lookUp(realm, username);
  const decoy = accounts.decoys.credentialFor(username);
  const credential = credentialOf(lookup.user) ?? decoy;
  const isRight =
    own === undefined
      ? accounts.users.byName.size > 0 && (await accounts.isPasswordOf(credential, password, applicant))
      : isSameSecret((await own.keysLike(credential)).storedKey, credential.storedKey);
  if (isRight && lookup.user)
    return accept({ userId: lookup.user.id, mechanism: credential.mechanism }, lookup);
  if (own !== undefined) return accept(undefined);

  const isKnown =
    lookup.user || config.plainUsers.has(username) || ownLoginsNamed(realm, username).length > 0;
  return refused(`${isKnown ? 'the password is wrong for' : 'there is no user'} ${quote(username)}`, lookup);
}
