// Messages go one way, and any of them may be lost, repeated or late.
import type { Entry } from './log.ts';
import type { Member } from './member.ts';

export interface VoteRequest {
  readonly kind: 'vote';
  /** Asks whether the vote would be granted, in a term that the sender has not entered. */
  readonly isPreVote: boolean;
  /** The leader asked for this election, so having heard from it is no reason to refuse. */
  readonly isTransfer: boolean;
  readonly lastIndex: number;
  readonly lastTerm: number;
}

export interface VoteReply {
  readonly kind: 'voteReply';
  readonly isPreVote: boolean;
  readonly granted: boolean;
}

export interface Append {
  readonly kind: 'append';
  readonly previousIndex: number;
  readonly previousTerm: number;
  readonly entries: readonly Entry[];
  readonly commitIndex: number;
}

/** The sender's log is the leader's up to `matchIndex`, durably. */
interface Accepted {
  readonly kind: 'accepted';
  readonly matchIndex: number;
}

/** The hint is the sender's last entry that could still be the leader's. */
export interface Rejected {
  readonly kind: 'rejected';
  readonly previousIndex: number;
  readonly hintIndex: number;
  readonly hintTerm: number;
}

export interface Heartbeat {
  readonly kind: 'heartbeat';
  /** At most what the receiver is known to hold. */
  readonly commitIndex: number;
  readonly round: number;
}

interface HeartbeatReply {
  readonly kind: 'heartbeatReply';
  readonly round: number;
}

export interface SnapshotChunk {
  readonly kind: 'chunk';
  readonly lastIndex: number;
  readonly lastTerm: number;
  readonly voters: readonly Member[];
  readonly sizeBytes: number;
  readonly position: number;
  readonly bytes: Buffer;
}

export interface ChunkReply {
  readonly kind: 'chunkReply';
  readonly lastIndex: number;
  /** Where the chunk that this answers ended. */
  readonly endPosition: number;
  readonly receivedBytes: number;
}

/** Tells the leader's chosen successor to stand for election now. */
interface TakeOver {
  readonly kind: 'takeOver';
}

/** Tells a learner, which no candidate will contact, to look for the next leader. */
interface Resigned {
  readonly kind: 'resigned';
}

export type LeaderBody = Append | Heartbeat | SnapshotChunk | TakeOver | Resigned;
export type FollowerBody = Accepted | Rejected | HeartbeatReply | ChunkReply;
export type Body = VoteRequest | VoteReply | LeaderBody | FollowerBody;

export interface Message {
  readonly from: Member;
  readonly to: Member;
  readonly term: number;
  readonly body: Body;
}

export function isFromFollower(body: Body): body is FollowerBody {
  const { kind } = body;
  return kind === 'accepted' || kind === 'rejected' || kind === 'heartbeatReply' || kind === 'chunkReply';
}
