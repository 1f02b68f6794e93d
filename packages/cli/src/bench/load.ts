/**
 * When each record is due. At a fixed rate that is settled beforehand, so a stall counts against every record that it
 * delays, and not only against those that were in flight. With no limit, a record is due once there is room for it.
 */
export interface Plan {
  /** Infinity for no limit, as for the next two. */
  readonly recordsPerSecond: number;
  readonly durationMs: number;
  readonly recordCount: number;
  /** The warm-up lasts until then. */
  readonly measureFromMs: number;
  /** The most records to send in one turn. */
  readonly groupSize: number;
}

export interface Target {
  nowMs(): number;
  /** Lets other work run, for at least about this long. */
  pause(durationMs: number): Promise<void>;
  ready(): Promise<void>;
  send(dueTimesMs: readonly number[]): void;
}

export interface LoadOutcome {
  /** Leaving out the warm-up, as does the next. */
  readonly sentCount: number;
  /** Records that fell due, and for which there was never room. */
  readonly unsentCount: number;
  /** When the next record would have been due, had all before it been sent. */
  readonly scheduleEndMs: number;
}

/** A record that is due at the very end is still sent after an ordinary late timer. */
const GRACE_MS = 1000;

export async function applyLoad(plan: Plan, target: Target, stop: AbortSignal): Promise<LoadOutcome> {
  const { recordsPerSecond, measureFromMs } = plan;
  const isPaced = recordsPerSecond !== Infinity;
  const dueMsOf = (index: number): number => measureFromMs + (index * 1000) / recordsPerSecond;
  const dueCountAt = (timeMs: number): number =>
    Math.ceil(((timeMs - measureFromMs) * recordsPerSecond) / 1000);
  const total = Math.min(plan.recordCount, Math.ceil((plan.durationMs * recordsPerSecond) / 1000));
  const deadlineMs = measureFromMs + plan.durationMs + (isPaced ? GRACE_MS : 0);
  // The warm-up's records have negative indexes.
  let next = isPaced ? Math.min(0, dueCountAt(target.nowMs())) : 0;

  while (next < total) {
    await target.ready();
    const nowMs = target.nowMs();
    if (stop.aborted || nowMs >= deadlineMs) break;
    const dueTimesMs: number[] = [];
    while (dueTimesMs.length < plan.groupSize && next < total && (!isPaced || dueMsOf(next) <= nowMs)) {
      dueTimesMs.push(isPaced ? dueMsOf(next) : nowMs);
      if (isPaced || nowMs >= measureFromMs) next++;
    }
    if (dueTimesMs.length > 0) target.send(dueTimesMs);
    if (next < total) await target.pause(isPaced ? dueMsOf(next) - target.nowMs() : 0);
  }

  const sentCount = Math.max(0, next);
  const unsentCount = isPaced && !stop.aborted ? total - sentCount : 0;
  return { sentCount, unsentCount, scheduleEndMs: dueMsOf(sentCount) };
}
