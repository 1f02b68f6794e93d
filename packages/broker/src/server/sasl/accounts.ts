import { createHmac } from 'node:crypto';
import { type Host, invariant } from '@lograft/host';
import type { ScramCredential, UserImage } from '@lograft/metadata';
import {
  type Account,
  isSameSecret,
  SaltedPasswords,
  saltPassword,
  type ScramKeys,
  scramKeys,
  type ScramMechanism,
  scramMechanismOf,
} from '@lograft/protocol';
import { credentialOf, Decoys } from './decoys.ts';
import { type Applicant, HashQueue } from './hash-queue.ts';
import type { Identity } from './verdict.ts';

/** One of the logins that this node uses at others, or did until lately. */
export interface OwnLogin extends Account {
  /** Hashes once for each salt, and behind no stranger. */
  keysLike(credential: ScramCredential): Promise<ScramKeys>;
}

interface Session extends Applicant {
  readonly identity: Identity | undefined;
  onRevoked(): void;
}

/** What the SASL listeners of one node share: who may log in, the work of checking it, and who has. */
export class Accounts {
  readonly decoys: Decoys;
  readonly ownLogins: readonly OwnLogin[];
  /** The connections that hold more before their login than any real client sends. */
  readonly bulkyConnections = new Set<object>();
  private readonly hashing: HashQueue;
  /** Of each credential, a digest of the password that has matched it, which spares real clients the queue. */
  private readonly knownPasswords = new WeakMap<ScramCredential, Buffer>();
  private readonly sessions = new Set<Session>();
  private checkedRevision = -1;

  constructor(
    private readonly host: Pick<Host, 'clock' | 'work'>,
    readonly users: UserImage,
    ownLogins: readonly Account[],
  ) {
    this.decoys = new Decoys(users);
    this.hashing = new HashQueue(host.clock);
    this.ownLogins = ownLogins.map(({ username, password }) => {
      const salted = new SaltedPasswords(host.work, password);
      const keysLike = async (credential: ScramCredential): Promise<ScramKeys> =>
        scramKeys(mechanismOf(credential), await salted.get(mechanismOf(credential), credential));
      return { username, password, keysLike };
    });
  }

  /** A wrong password always costs a whole hashing. */
  async isPasswordOf(credential: ScramCredential, password: string, applicant: Applicant): Promise<boolean> {
    const digest = createHmac('sha256', credential.storedKey).update(password).digest();
    const isKnown = (): boolean => isSameSecret(this.knownPasswords.get(credential) ?? '', digest);
    const hash = async (): Promise<boolean> => {
      // When a broker starts, all the connections of one user come at once.
      if (isKnown()) return true;
      const mechanism = mechanismOf(credential);
      const keys = scramKeys(mechanism, await saltPassword(this.host.work, mechanism, password, credential));
      if (isSameSecret(keys.storedKey, credential.storedKey)) this.knownPasswords.set(credential, digest);
      return isKnown();
    };
    return isKnown() || (await this.hashing.run(applicant, hash)) === true;
  }

  /** Until `forget`, tells the session if the credential that it logged in by is deleted. */
  watch(session: Session): void {
    this.sessions.add(session);
  }

  forget(session: Session): void {
    this.sessions.delete(session);
    this.withdraw(session);
  }

  /** For one that has gone while its password waited to be hashed. */
  withdraw(applicant: Applicant): void {
    this.hashing.withdraw(applicant);
  }

  onMetadataChange(): void {
    if (this.checkedRevision === this.users.revision) return;
    this.checkedRevision = this.users.revision;
    for (const session of this.sessions) {
      const { username = '', voucher } = session.identity ?? {};
      if (typeof voucher !== 'object') continue;
      const user = this.users.byName.get(username);
      if (user?.id !== voucher.userId || !credentialOf(user, voucher.mechanism)) session.onRevoked();
    }
  }

  close(): void {
    this.hashing.close();
  }
}

function mechanismOf(credential: ScramCredential): ScramMechanism {
  const mechanism = scramMechanismOf(credential.mechanism);
  invariant(mechanism !== undefined, 'the image takes only known mechanisms');
  return mechanism;
}
