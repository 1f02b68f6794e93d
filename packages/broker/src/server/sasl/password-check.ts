import { sleep } from '@lograft/host';
import { principalOf } from '@lograft/metadata';
import { checkPassword } from './plain.ts';
import type { Realm } from './realm.ts';

/** A name and a password that came by another protocol than Kafka's. */
export interface PasswordClaim {
  readonly username: string;
  readonly password: string;
  readonly address: string;
  /** Aborted when the caller has gone. */
  readonly signal: AbortSignal;
}

export type PasswordVerdict =
  | {
      readonly ok: true;
      readonly principal: string;
      /** False once the user has been deleted or changed. */
      readonly isCurrent: () => boolean;
    }
  /** The cause is for the log alone. */
  | { readonly ok: false; readonly cause: string };

/** Judges a claim as PLAIN would: in the same queue, with the same memory of right passwords and the same delay. */
export async function judgePassword(realm: Realm, claim: PasswordClaim): Promise<PasswordVerdict> {
  const { accounts, config, host } = realm;
  const { username, password, address, signal } = claim;
  const startMs = host.clock.monotonicMs();
  const applicant = { address, isClosed: signal.aborted };
  const withdraw = (): void => {
    applicant.isClosed = true;
    accounts.withdraw(applicant);
  };
  signal.addEventListener('abort', withdraw);
  const verdict = password === '' ? undefined : await checkPassword(realm, applicant, username, password);
  signal.removeEventListener('abort', withdraw);

  let cause = verdict?.kind === 'refused' ? verdict.cause : 'it gave no password';
  if (verdict?.kind === 'accepted') {
    const { lookup } = verdict;
    const isCurrent = (): boolean =>
      lookup === undefined || accounts.users.byName.get(username) === lookup.user;
    if (isCurrent()) return { ok: true, principal: principalOf(username), isCurrent };
    cause = 'its user was changed meanwhile';
  }
  if (applicant.isClosed) return { ok: false, cause: 'it did not wait for the answer' };
  await sleep(host.clock, Math.max(0, startMs + config.failureDelayMs - host.clock.monotonicMs()));
  return { ok: false, cause };
}
