import type { Work } from '@lograft/host';
import type { ScramMechanism } from './mechanisms.ts';
import { type Salting, saltPassword } from './scram-keys.ts';

/** A user has one salt for each mechanism, and another while a change of it spreads. */
const MAX_KEPT = 8;

/** One password under its latest salts. Logins that come together wait for the same hashing. */
export class SaltedPasswords {
  private readonly kept = new Map<string, Promise<Buffer>>();

  constructor(
    private readonly work: Work,
    private readonly password: string,
  ) {}

  get(mechanism: ScramMechanism, salting: Salting): Promise<Buffer> {
    const key = `${mechanism} ${salting.iterations} ${salting.salt.toString('base64')}`;
    const known = this.kept.get(key);
    if (known !== undefined) return known;
    const [oldest = ''] = this.kept.keys();
    if (this.kept.size === MAX_KEPT) this.kept.delete(oldest);
    const salted = saltPassword(this.work, mechanism, this.password, salting);
    this.kept.set(key, salted);
    salted.catch(() => this.kept.delete(key));
    return salted;
  }
}
