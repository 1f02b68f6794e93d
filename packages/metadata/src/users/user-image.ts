import { damaged, type MetadataRecord } from '../records.ts';
import { faultInCredential } from './credential-rules.ts';
import type { UserState } from './records.ts';

const PRINCIPAL_PREFIX = 'User:';
/** Far more than can be made while one request is being retried. */
const REMEMBERED_CHANGES = 10_000;

type UserRecord = Extract<MetadataRecord, { kind: 'user' | 'decoyKey' | 'userChanges' }>;

export function principalOf(username: string): string {
  return PRINCIPAL_PREFIX + username;
}

/** The SCRAM users. Their bytes are copied, since a record's are views of a whole entry or snapshot. */
export class UserImage {
  private readonly usersByName = new Map<string, UserState>();
  /** Oldest first. */
  private readonly changeIds = new Set<string>();
  private key: Buffer | undefined;
  private changeCount = 0;

  get byName(): ReadonlyMap<string, UserState> {
    return this.usersByName;
  }

  /** The secret from which every node makes up the same salts for unknown users. There is none before the first user. */
  get decoyKey(): Buffer | undefined {
    return this.key;
  }

  /** Differs whenever the users may. It means nothing to another node. */
  get revision(): number {
    return this.changeCount;
  }

  isSuperUser(principal: string): boolean {
    if (!principal.startsWith(PRINCIPAL_PREFIX)) return false;
    return this.usersByName.get(principal.slice(PRINCIPAL_PREFIX.length))?.isSuperUser === true;
  }

  hasCarriedOut(changeId: string): boolean {
    return this.changeIds.has(changeId);
  }

  reset(): void {
    this.usersByName.clear();
    this.changeIds.clear();
    this.key = undefined;
    this.changeCount += 1;
  }

  replay({ kind, value }: UserRecord): void {
    this.changeCount += 1;
    if (kind === 'user') return this.replace(value);
    if (kind === 'decoyKey') return void (this.key = Buffer.from(value.key));
    for (const id of value.ids) this.changeIds.add(id);
    for (const id of this.changeIds) {
      if (this.changeIds.size <= REMEMBERED_CHANGES) break;
      this.changeIds.delete(id);
    }
  }

  *records(): Generator<UserRecord> {
    if (this.key !== undefined) yield { kind: 'decoyKey', value: { key: this.key } };
    if (this.changeIds.size > 0) yield { kind: 'userChanges', value: { ids: [...this.changeIds] } };
    for (const value of this.usersByName.values()) yield { kind: 'user', value };
  }

  private replace(user: UserState): void {
    if (user.credentials.length === 0) return void this.usersByName.delete(user.name);
    if (user.credentials.some((credential) => faultInCredential(user.name, credential) !== undefined))
      throw damaged('an impossible SCRAM credential');
    const credentials = user.credentials.map(({ mechanism, iterations, salt, storedKey, serverKey }) => ({
      mechanism,
      iterations,
      salt: Buffer.from(salt),
      storedKey: Buffer.from(storedKey),
      serverKey: Buffer.from(serverKey),
    }));
    this.usersByName.set(user.name, { ...user, credentials });
  }
}
