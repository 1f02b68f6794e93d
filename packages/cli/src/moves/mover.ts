// Carries out a plan. The cluster holds all the state, so a command that is cut short loses only the moves that it has
// yet to start, and those the next one plans again.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Admin, PartitionDescription, TopicPartition } from '@lograft/client/node';
import { OperatorError } from '@lograft/host';
import { size } from '../ledgers/size.ts';
import { counted } from '../progress.ts';
import { bytesToCopy, isSameList, type Move, nameOf, without } from './plan/layout.ts';
import { excusing, liveBrokerIds, type RunningMove, runningMoves, sizeOf, sizesOn } from './survey.ts';
import { setRates, throttleInForce, throttleMoves } from './throttle.ts';
import { nextMoves } from './window.ts';

const MIN_POLL_MS = 50;
const MAX_POLL_MS = 1000;
/** Kafka's controller lists the moves, and a broker, which hears of their end later, the replicas. */
const PROPAGATION_MS = 3000;

interface Sighting {
  readonly running: ReadonlyMap<string, RunningMove>;
  /** Undefined if its topic has been deleted. */
  readonly stateOf: (place: TopicPartition) => PartitionDescription | undefined;
}

export class Mover {
  private readonly waiting: Set<Move>;
  private readonly started: Set<Move>;
  /** Since when each has been neither under way nor at its target. */
  private missingSinceMs = new Map<Move, number>();
  private liveIds: readonly number[] = [];

  constructor(
    private readonly admin: Admin,
    private readonly moves: readonly Move[],
    private readonly bytesPerSecond: number | undefined,
  ) {
    this.waiting = new Set(moves.filter(({ state }) => state !== 'running'));
    this.started = new Set(moves.filter(({ state }) => state === 'running'));
  }

  /** Resolves when every move is complete. `afterRound` is called at least every second or so until then. */
  async run(afterRound: () => Promise<void>): Promise<void> {
    if (this.bytesPerSecond !== undefined) await setRates(this.admin, this.bytesPerSecond);
    await this.throttle([...this.started], await runningMoves(this.admin));
    for (let pauseMs = MIN_POLL_MS; ; await sleep(pauseMs)) {
      const leftCount = this.leftCount;
      this.liveIds = await liveBrokerIds(this.admin);
      await this.settle();
      if (this.missingSinceMs.size === 0)
        await this.start(nextMoves(this.waiting, [...this.started], this.liveIds));
      if (this.leftCount === 0) return;
      await afterRound();
      pauseMs = this.leftCount < leftCount ? MIN_POLL_MS : Math.min(1.5 * pauseMs, MAX_POLL_MS);
    }
  }

  /** As in `Moved 3 of 8 partitions, and copied 1.2 GB of 3.0 GB.` */
  async progress(): Promise<string> {
    const started = [...this.started];
    const receivers = started.flatMap(({ from, to }) => without(to, from));
    const sizes = await sizesOn(this.admin, receivers);
    let leftBytes = bytesToCopy([...this.waiting]);
    for (const move of started) {
      for (const id of without(move.to, move.from))
        leftBytes += Math.max(0, move.sizeBytes - sizeOf(move, [id], sizes));
    }
    const totalBytes = bytesToCopy(this.moves);
    const movedCount = (this.moves.length - this.leftCount).toLocaleString('en-US');
    const line = `Moved ${movedCount} of ${counted(this.moves.length, 'partition')}, and copied ${size(totalBytes - leftBytes)} of ${size(totalBytes)}.`;
    const [downId] = without(
      [...started, ...this.waiting].flatMap(({ from, to }) =>
        from.some((id) => this.liveIds.includes(id)) ? to : from,
      ),
      this.liveIds,
    );
    return downId === undefined ? line : `${line} Broker ${downId} is down.`;
  }

  private get leftCount(): number {
    return this.waiting.size + this.started.size;
  }

  /** Forgets the moves that are complete, and hands each of their partitions to its preferred leader. */
  private async settle(): Promise<void> {
    if (this.started.size === 0) return;
    const { running, stateOf } = await this.look([...this.started]);
    const nowMs = performance.now();
    const missingSinceMs = new Map<Move, number>();
    const misled: Move[] = [];
    for (const move of this.started) {
      const [current, state] = [running.get(nameOf(move)), stateOf(move)];
      if (current !== undefined) {
        if (!isSameList(current.to, move.to)) throw changedByAnother(move);
      } else if (state === undefined || isSameList(state.replicas, move.to)) {
        this.started.delete(move);
        if (state !== undefined && state.leader !== move.to[0]) misled.push(move);
      } else {
        missingSinceMs.set(move, this.missingSinceMs.get(move) ?? nowMs);
      }
    }
    this.missingSinceMs = missingSinceMs;
    await electLeaders(this.admin, misled);

    const [cancelled] = [...missingSinceMs].find(([, sinceMs]) => nowMs - sinceMs > PROPAGATION_MS) ?? [];
    if (cancelled === undefined) return;
    // We may have started some just as the others were being cancelled.
    await cancelMoves(this.admin, [...this.started]).catch(excusing('INVALID_REPLICA_ASSIGNMENT'));
    throw new OperatorError(
      `The move of ${nameOf(cancelled)} was cancelled, so the rest of the plan is too.`,
    );
  }

  private async start(moves: readonly Move[]): Promise<void> {
    if (moves.length === 0) return;
    const { running, stateOf } = await this.look(moves);
    // The plan may be hours old.
    for (const move of moves) {
      const replicas = running.get(nameOf(move))?.to ?? stateOf(move)?.replicas;
      if (replicas === undefined || move.isLedger || move.state === 'redirected') continue;
      if (!isSameList(replicas, move.from) && !isSameList(replicas, move.to)) throw changedByAnother(move);
    }
    // Kafka never completes a move that is redirected away from the only broker that it was adding.
    const redirected = moves.filter(({ state }) => state === 'redirected');
    await cancelMoves(this.admin, redirected).catch(excusing('INVALID_REPLICA_ASSIGNMENT'));
    await this.throttle(moves, running);
    await this.admin
      .alterPartitionReassignments(
        moves.map(({ topic, partition, to }) => ({ topic, partition, replicas: to })),
      )
      .catch(excusing('UNKNOWN_TOPIC_OR_PARTITION'));
    for (const move of moves) {
      this.waiting.delete(move);
      this.started.add(move);
    }
  }

  /** A rate that is in force counts, whoever set it. Ours is set again if another command has removed it meanwhile. */
  private async throttle(moves: readonly Move[], running: Sighting['running']): Promise<void> {
    const copying = moves.filter(({ isLedger }) => !isLedger);
    if (copying.length === 0) return;
    if ((await throttleInForce(this.admin)) === undefined) {
      if (this.bytesPerSecond === undefined) return;
      await setRates(this.admin, this.bytesPerSecond);
    }
    await throttleMoves(this.admin, copying, running);
  }

  private async look(moves: readonly Move[]): Promise<Sighting> {
    const running = await runningMoves(this.admin);
    const names = new Set(moves.filter((move) => !running.has(nameOf(move))).map(({ topic }) => topic));
    const topics =
      (await this.admin.describeTopics([...names]).catch(excusing('UNKNOWN_TOPIC_OR_PARTITION'))) ??
      (await this.admin.describeTopics());
    const byName = new Map(topics.map(({ name, partitions }) => [name, partitions]));
    return { running, stateOf: ({ topic, partition }) => byName.get(topic)?.[partition] };
  }
}

function changedByAnother(move: Move): OperatorError {
  return new OperatorError(`Someone else has reassigned ${nameOf(move)}. Run this again for a new plan.`);
}

/** One that has ended meanwhile is no error. */
export async function cancelMoves(admin: Admin, places: readonly TopicPartition[]): Promise<void> {
  await admin
    .alterPartitionReassignments(places.map(({ topic, partition }) => ({ topic, partition, replicas: null })))
    .catch(excusing('NO_REASSIGNMENT_IN_PROGRESS', 'UNKNOWN_TOPIC_OR_PARTITION'));
}

/** Says how many are then led as preferred. One that is out of sync or full is passed over, until the cluster turns to it. */
export async function electLeaders(admin: Admin, places: readonly TopicPartition[]): Promise<number> {
  const passedOver = await admin
    .electLeaders(places.map(({ topic, partition }) => ({ topic, partition })))
    .catch(excusing('UNKNOWN_TOPIC_OR_PARTITION'));
  return places.length - (passedOver?.length ?? 0);
}
