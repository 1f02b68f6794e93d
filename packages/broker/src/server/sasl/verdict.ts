import type { UserState } from '@lograft/metadata';

/** Who has logged in, and on whose word. */
export interface Identity {
  readonly username: string;
  /** The settings' `user_NAME`, a credential in the metadata, or nothing but that this node has the same password. */
  readonly voucher: 'settings' | { readonly userId: string; readonly mechanism: number } | undefined;
  /** It has the very password that this node logs in to others with. */
  readonly isOwn: boolean;
}

/** What the metadata said of a name when its login began. */
export interface Lookup {
  readonly username: string;
  readonly user: UserState | undefined;
  /** False on a broker that has yet to catch up with its cluster. */
  readonly isUpToDate: boolean;
}

export type Verdict =
  | { readonly kind: 'challenge'; readonly token: Buffer; readonly next: Step }
  | {
      readonly kind: 'accepted';
      readonly token: Buffer;
      readonly identity: Identity;
      readonly lookup?: Lookup;
    }
  /** The cause is for the log alone. */
  | { readonly kind: 'refused'; readonly cause: string; readonly lookup?: Lookup };

/** One round of a mechanism. It keeps no view of the token. */
export type Step = (token: Buffer) => Promise<Verdict>;

export function refused(cause: string, lookup?: Lookup): Verdict {
  return { kind: 'refused', cause, lookup };
}

export const IMPERSONATION = refused('it asked to act as another user');
