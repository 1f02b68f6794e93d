import type { Host } from '@lograft/host';
import type { SaslMechanism } from '@lograft/protocol';
import type { Accounts, OwnLogin } from './accounts.ts';
import type { Lookup } from './verdict.ts';

export interface SaslConfig {
  /** Its keys are the enabled mechanisms. 0 is a session without end. */
  readonly sessionLifetimesMs: ReadonlyMap<SaslMechanism, number>;
  /** Passwords by name, from the settings. */
  readonly plainUsers: ReadonlyMap<string, string>;
  readonly maxReceiveBytes: number;
  readonly failureDelayMs: number;
}

/** All that the logins of one listener depend on. */
export interface Realm {
  readonly host: Pick<Host, 'clock' | 'random'>;
  readonly config: SaslConfig;
  readonly accounts: Accounts;
  readonly servesClients: boolean;
  readonly servesPeers: boolean;
  /** While the node is starting: resolves with whether it has become able to serve clients. Afterwards undefined. */
  whenServing(): Promise<boolean> | undefined;
}

/** The users live in Raft, and Raft's leader must log in to deliver them. So nodes know each other without them. */
export function ownLoginsNamed({ accounts, servesPeers }: Realm, username: string): OwnLogin[] {
  return servesPeers ? accounts.ownLogins.filter((login) => login.username === username) : [];
}

/** A starting broker's users are out of date, so it lets a client wait a little, but not the nodes that it needs. */
export async function lookUp(realm: Realm, username: string): Promise<Lookup> {
  const starting = realm.servesClients ? realm.whenServing() : undefined;
  const mayWait = ownLoginsNamed(realm, username).length === 0;
  const isUpToDate = starting === undefined || (mayWait && (await starting));
  return { username, user: realm.accounts.users.byName.get(username), isUpToDate };
}
