import type { Log, Snapshot } from './log.ts';
import type { Member } from './member.ts';
import type { ChunkReply, FollowerBody, LeaderBody, Rejected } from './messages.ts';
import { ELECTION_TICKS, HEARTBEAT_TICKS } from './settings.ts';

export const MAX_APPENDS_IN_FLIGHT = 8;

type Flow =
  /** Looks for the last entry that the logs share, with one empty append at a time. */
  | { readonly kind: 'probing'; isWaiting: boolean }
  /** Sends ahead of the replies. `inFlight` has the last index of each unanswered append. */
  | { readonly kind: 'streaming'; inFlight: number[] }
  /** Sends a snapshot, one chunk at a time. */
  | { readonly kind: 'installing'; readonly snapshot: Snapshot; sentBytes: number };

/** What a leader knows of one follower, voter or learner, and the flow of entries to it. It lasts one term. */
export class Progress {
  /** Comes only from the follower's replies, and only rises. */
  matchIndex = 0;
  /** The latest round of heartbeats that it has answered. */
  round = 0;
  silentTicks = 0;
  hasAnswered = false;
  /** Ticks since it last held the whole log, if it ever has. */
  behindTicks: number | undefined;
  private nextIndex: number;
  private flow: Flow = { kind: 'streaming', inFlight: [] };
  private sentCommitIndex = 0;
  private stalledTicks = 0;

  constructor(
    public member: Member,
    private readonly log: Log,
    private readonly messageBytes: number,
    private readonly send: (body: LeaderBody) => void,
  ) {
    this.nextIndex = log.lastIndex + 1;
  }

  get isLive(): boolean {
    return this.silentTicks < ELECTION_TICKS;
  }

  /** A follower that keeps up with a busy leader may be an entry behind whenever it is looked at. */
  get isCaughtUp(): boolean {
    const wasLately = (this.behindTicks ?? Infinity) < ELECTION_TICKS;
    return this.hasAnswered && this.isLive && (wasLately || this.matchIndex >= this.log.commitIndex);
  }

  tick(): void {
    this.silentTicks += 1;
    this.stalledTicks += 1;
    if (this.behindTicks !== undefined) this.behindTicks += 1;
  }

  /** Beyond the match index, the follower may hold entries that are not the leader's. */
  sendHeartbeat(round: number): void {
    this.send({ kind: 'heartbeat', commitIndex: Math.min(this.log.commitIndex, this.matchIndex), round });
  }

  /** Sends whatever the follower lacks and the flow allows, the commit index included. */
  replicate(): void {
    const { flow, log } = this;
    if (flow.kind === 'installing') return;
    if (flow.kind === 'probing') {
      if (!flow.isWaiting) this.sendAppend(0);
      flow.isWaiting = true;
      return;
    }
    while (this.nextIndex <= log.lastIndex && flow.inFlight.length < MAX_APPENDS_IN_FLIGHT) {
      this.sendAppend(this.messageBytes);
      if (this.flow !== flow) return;
      flow.inFlight.push(this.nextIndex - 1);
    }
    if (this.sentCommitIndex < Math.min(log.commitIndex, this.nextIndex - 1)) this.sendAppend(0);
  }

  /** Finds out whether something was lost. It sends no payload, since a slow disk looks just the same. */
  probe(): void {
    this.stalledTicks = 0;
    if (this.flow.kind === 'installing') this.sendChunk(this.flow.snapshot, this.flow.sentBytes, 0);
    else this.sendAppend(0);
  }

  /** Anyone can join as a learner, so no number in a reply is taken on trust. */
  receive(reply: FollowerBody): void {
    this.silentTicks = 0;
    this.hasAnswered = true;
    switch (reply.kind) {
      case 'accepted':
        this.onAccepted(reply.matchIndex);
        break;
      case 'rejected':
        this.onRejected(reply);
        break;
      case 'chunkReply':
        this.onChunkReply(reply);
        break;
      case 'heartbeatReply':
        this.round = Math.max(this.round, reply.round);
        if (this.matchIndex < this.log.lastIndex && this.stalledTicks >= HEARTBEAT_TICKS) this.probe();
        break;
    }
    if (this.matchIndex === this.log.lastIndex) this.behindTicks = 0;
  }

  private onAccepted(matchIndex: number): void {
    if (matchIndex < this.matchIndex || matchIndex > this.log.lastIndex) return;
    if (matchIndex > this.matchIndex) this.stalledTicks = 0;
    this.matchIndex = matchIndex;
    const { flow } = this;
    if (flow.kind === 'streaming') {
      flow.inFlight = flow.inFlight.filter((lastIndex) => lastIndex > matchIndex);
      this.nextIndex = Math.max(this.nextIndex, matchIndex + 1);
    } else if (matchIndex >= (flow.kind === 'probing' ? this.nextIndex - 1 : flow.snapshot.lastIndex)) {
      this.flow = { kind: 'streaming', inFlight: [] };
      this.nextIndex = matchIndex + 1;
      this.sentCommitIndex = 0;
    }
  }

  private onRejected({ previousIndex, hintIndex, hintTerm }: Rejected): void {
    const isCurrent =
      this.flow.kind === 'streaming' ||
      (this.flow.kind === 'probing' && previousIndex === this.nextIndex - 1);
    if (!isCurrent || previousIndex <= this.matchIndex) return;
    const candidate = this.log.lastIndexWithin(Math.min(hintIndex, previousIndex - 1), hintTerm);
    this.nextIndex = Math.max(candidate, this.matchIndex) + 1;
    this.flow = { kind: 'probing', isWaiting: false };
  }

  private onChunkReply({ lastIndex, endPosition, receivedBytes }: ChunkReply): void {
    const { flow } = this;
    if (flow.kind !== 'installing' || lastIndex !== flow.snapshot.lastIndex) return;
    // Only the answer to the latest chunk sends the next, or each repeat would start a stream of its own.
    if (endPosition !== flow.sentBytes) return;
    const canResume = receivedBytes > 0 && receivedBytes < flow.snapshot.state.length;
    if (canResume) this.sendChunk(flow.snapshot, receivedBytes, this.messageBytes);
    else this.sendChunk(this.log.snapshot, 0, this.messageBytes);
  }

  private sendAppend(maxBytes: number): void {
    const { log } = this;
    const previousIndex = this.nextIndex - 1;
    const previousTerm = log.termAt(previousIndex);
    if (previousTerm === undefined) return this.sendChunk(log.snapshot, 0, this.messageBytes);
    const entries = log.read(this.nextIndex, maxBytes);
    this.send({ kind: 'append', previousIndex, previousTerm, entries, commitIndex: log.commitIndex });
    this.nextIndex += entries.length;
    this.sentCommitIndex = Math.min(log.commitIndex, this.nextIndex - 1);
  }

  private sendChunk(snapshot: Snapshot, position: number, maxBytes: number): void {
    const { lastIndex, lastTerm, voters, state } = snapshot;
    const bytes = state.subarray(position, position + maxBytes);
    this.send({ kind: 'chunk', lastIndex, lastTerm, voters, sizeBytes: state.length, position, bytes });
    this.flow = { kind: 'installing', snapshot, sentBytes: position + bytes.length };
    this.stalledTicks = 0;
  }
}
