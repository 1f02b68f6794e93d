import type { Clock, Timer } from '@lograft/host';
import { findDivergence } from '@lograft/partition';
import { type Call, ProtocolError, type RequestOf, type ResponseInput } from '@lograft/protocol';
import { type Answering, answerTo, isOutside, restartAt, startsInside } from './fetch-answers.ts';
import { UNKNOWN_LOG } from './isr-tracker.ts';
import type { Feed, Leader } from './leader.ts';
import { PartitionMap } from './partition-map.ts';
import {
  isSamePosition,
  type PartitionId,
  type Position,
  type ReplicaFetch,
  type Report,
} from './replica-fetch.ts';
import type { Throttled, Throttles } from './throttles.ts';

const READ_RETRY_MS = 500;
const THROTTLED_RETRY_MS = 100;

type Request = RequestOf<typeof ReplicaFetch>;
type Response = ResponseInput<typeof ReplicaFetch>;

/** Where the follower stands in one partition. */
interface Place extends Feed {
  position: Report;
  /** Set while this broker leads the partition in the position's epoch. */
  leader: Leader | undefined;
  isAnswered: boolean;
  isDiverged: boolean;
  /** It has batches to be sent, and a throttle has no room for them yet. */
  isHeld: boolean;
}

export interface SessionContext {
  readonly clock: Clock;
  readonly maxPartitions: number;
  readonly throttles: Throttles;
  leaderOf(id: PartitionId): Leader | undefined;
}

/** The leader's side of one follower's connection. `replica-fetch.ts` describes the exchange. */
export class FetchSession {
  private readonly places = new PartitionMap<Place>();
  /** Places that have batches, a divergence or a restart to be told of, oldest first. */
  private readonly due = new Set<Place>();
  /** Places whose high watermark has moved. That alone is not worth waking a follower for. */
  private readonly committed = new Set<Place>();
  /** One of those has a new start, which a DeleteRecords may be waiting on. */
  private isUrgent = false;
  /** Oldest first, so that throttled partitions take turns. */
  private readonly held: Place[] = [];
  private holding: Timer | undefined;
  private waiting: { wake(isSuperseded: boolean): void; deadline: Timer } | undefined;

  constructor(
    private readonly context: SessionContext,
    private readonly follower: { readonly brokerId: number; readonly brokerEpoch: number },
  ) {}

  async fetch(request: Request, call: Call): Promise<Response> {
    this.stopWaiting(true);
    for (const id of request.forgotten) this.forget(id);
    for (const position of request.positions) this.move(position);
    if (this.due.size === 0 && !this.isUrgent) {
      const waited = this.wait(request.maxWaitMs);
      call.letNextStart();
      const isSuperseded = await waited;
      if (isSuperseded) return { answers: [] };
    }
    return this.collect(request, call);
  }

  /** This broker has begun to lead the partition, perhaps after the follower heard of it. */
  onElected(id: PartitionId): void {
    const place = this.places.get(id);
    if (place !== undefined) this.examine(place);
  }

  close(): void {
    this.stopWaiting(true);
    this.holding?.cancel();
    for (const { position } of this.places.values()) this.forget(position);
  }

  private move(position: Report): void {
    const place = this.places.get(position) ?? this.addPlace(position);
    if (!isSamePosition(place.position, position)) {
      place.isAnswered = place.isHeld = false;
      this.due.delete(place);
    }
    place.position = position;
    this.examine(place);
  }

  private addPlace(position: Report): Place {
    if (this.places.size >= this.context.maxPartitions) {
      throw new ProtocolError('a follower fetches more partitions than the cluster may have');
    }
    const place: Place = {
      position,
      leader: undefined,
      isAnswered: false,
      isDiverged: false,
      isHeld: false,
      onAppend: () => this.markDue(place),
      onCommit: () => this.committed.add(place),
      onNewStart: () => {
        this.committed.add(place);
        this.isUrgent = true;
        this.stopWaiting(false);
      },
    };
    this.places.set(position, place);
    return place;
  }

  private examine(place: Place): void {
    const { leaderEpoch, fetchOffset, lastFetchedEpoch, startOffset, cleanedOffset } = place.position;
    const current = this.context.leaderOf(place.position);
    const leader = current?.leaderEpoch === leaderEpoch ? current : undefined;
    if (leader !== place.leader) {
      place.leader?.feeds.delete(place);
      place.leader = leader;
      leader?.feeds.add(place);
      this.committed.add(place);
    }
    if (leader === undefined) return;
    place.isDiverged = findDivergence(leader, fetchOffset, lastFetchedEpoch) !== undefined;
    if (place.isDiverged) return this.markDue(place);
    const log = isOutside(leader, fetchOffset)
      ? UNKNOWN_LOG
      : { startOffset, endOffset: fetchOffset, cleanedOffset };
    leader.onFollowerFetch(this.follower.brokerId, this.follower.brokerEpoch, log);
    if (fetchOffset !== leader.endOffset) this.markDue(place);
    else if (startOffset < leader.startOffset) place.onNewStart();
  }

  private markDue(place: Place): void {
    if (place.isAnswered || place.isHeld || place.leader === undefined) return;
    // One answer carries everything that is appended in this turn of the event loop.
    if (this.due.size === 0 && this.waiting !== undefined) {
      this.context.clock.endOfTurn(() => this.due.size > 0 && this.stopWaiting(false));
    }
    this.due.add(place);
  }

  private forget(id: PartitionId): void {
    const place = this.places.get(id);
    if (place === undefined) return;
    place.leader?.feeds.delete(place);
    place.leader = undefined;
    this.places.delete(id);
    this.due.delete(place);
    this.committed.delete(place);
  }

  private wait(maxWaitMs: number): Promise<boolean> {
    return new Promise((wake) => {
      this.waiting = { wake, deadline: this.context.clock.after(maxWaitMs, () => this.stopWaiting(false)) };
    });
  }

  private stopWaiting(isSuperseded: boolean): void {
    this.waiting?.deadline.cancel();
    this.waiting?.wake(isSuperseded);
    this.waiting = undefined;
  }

  private async collect(request: Request, call: Call): Promise<Response> {
    const { brokerId } = this.follower;
    const { throttles } = this.context;
    const answers: Answering[] = [];
    let remainingBytes = request.maxBytes;
    let throttledBytes = 0;
    this.isUrgent = false;
    for (const place of this.due) {
      if (remainingBytes <= 0) break;
      const { leader, position } = place;
      this.due.delete(place);
      if (leader === undefined) continue;
      place.isAnswered = true;
      if (place.isDiverged) {
        const { epoch, endOffset } = leader.endOfEpoch(position.lastFetchedEpoch);
        answers.push({
          ...answerTo(position, leader, []),
          divergingEpoch: epoch,
          divergingEndOffset: endOffset,
        });
        continue;
      }
      const isAway = isOutside(leader, position.fetchOffset);
      // A restart is never held up: a DeleteRecords may be waiting for it.
      const throttled = leader.awaits(brokerId) ? undefined : throttles.of(position, brokerId);
      const allowedBytes = this.allowedBytes(throttled, request.throttledMaxBytes - throttledBytes);
      if (allowedBytes <= 0 && !isAway) {
        this.hold(place);
        continue;
      }
      const limitBytes = Math.min(request.partitionMaxBytes, remainingBytes, Math.max(1, allowedBytes));
      const offset = isAway ? leader.startOffset : position.fetchOffset;
      const read = await leader.readUncommitted({ offset, maxBytes: limitBytes, atLeastOne: true });
      // A read that met a deletion or a compaction is empty.
      if (!read.ok || (read.batches.sizeBytes === 0 && !isAway)) {
        this.retryLater(place, position);
        continue;
      }
      const { chunks, sizeBytes } = read.batches;
      call.afterReply(() => read.batches.release());
      if (throttled?.asLeader) throttles.sending.spend(sizeBytes);
      if (throttled?.asFollower) throttledBytes += sizeBytes;
      this.committed.delete(place);
      const answer = answerTo(position, leader, chunks);
      const mustRestart = isAway || startsInside(position, chunks);
      const restart = mustRestart ? restartAt(leader, offset, chunks) : undefined;
      remainingBytes -= sizeBytes + (restart?.snapshot.length ?? 0);
      if (!mustRestart) answers.push(answer);
      else if (restart !== undefined) answers.push({ ...answer, ...restart });
      else this.retryLater(place, position);
    }
    for (const place of this.committed) {
      // A follower that is yet to be told to cut or restart its log must not adopt a high watermark for it.
      if (place.isAnswered || place.isDiverged || this.due.has(place)) continue;
      if (place.isHeld && place.leader && isOutside(place.leader, place.position.fetchOffset)) continue;
      this.committed.delete(place);
      if (place.leader !== undefined) answers.push(answerTo(place.position, place.leader, []));
    }
    return { answers, throttledBytes };
  }

  private allowedBytes(throttled: Throttled | undefined, followerBytes: number): number {
    return Math.min(
      throttled?.asLeader ? this.context.throttles.sending.availableBytes() : Infinity,
      throttled?.asFollower ? followerBytes : Infinity,
    );
  }

  /** Trying again after a pause also notices a throttle that was lifted, and a follower that commits now wait for. */
  private hold(place: Place): void {
    place.isAnswered = false;
    place.isHeld = true;
    this.held.push(place);
    this.holding ??= this.context.clock.after(THROTTLED_RETRY_MS, () => {
      this.holding = undefined;
      for (const each of this.held.splice(0).filter(({ isHeld }) => isHeld)) {
        each.isHeld = false;
        this.markDue(each);
      }
    });
  }

  /** The follower will say nothing more until it is answered. */
  private retryLater(place: Place, position: Position): void {
    this.context.clock.after(READ_RETRY_MS, () => {
      if (!isSamePosition(place.position, position)) return;
      place.isAnswered = false;
      this.markDue(place);
    });
  }
}
