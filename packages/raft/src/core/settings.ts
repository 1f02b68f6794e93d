import type { Random } from '@lograft/host';
import type { Identity, Member } from './member.ts';

/** The shortest election timeout. Every other period is counted in the same ticks. */
export const ELECTION_TICKS = 10;
export const HEARTBEAT_TICKS = 2;

export interface CoreSettings {
  readonly self: Member;
  readonly mayVote: boolean;
  readonly random: Pick<Random, 'below'>;
  /** The size of a snapshot chunk, and of an append unless one entry is larger. */
  readonly messageBytes: number;
  /** Whether this learner, whose node id has a seat, is that voter's new disk. */
  mayAdmit(learner: Identity): boolean;
}
