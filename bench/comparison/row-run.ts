// One row: each side is warmed, and then they take turns, all within the row's time.
import type { Load } from '../load.ts';
import type { ComparisonPlan } from '../plan.ts';
import { figure } from '../report.ts';
import type { Row } from '../rows.ts';
import { inTurn, say, stopwatch } from '../turns.ts';
import { warmUp } from '../warm-up.ts';
import type { Entrant } from './entrant.ts';
import { type Outcome, type RowResult, SIDE_NAMES, type Trial } from './results.ts';

/** Kafka gains most from a warm-up, so it gets twice Lograft's part of the time, and what Lograft leaves. */
const weightOf = ({ entrant }: Turn): number => (entrant.side === 'kafka' ? 2 : 1);

interface Turn {
  readonly entrant: Entrant;
  readonly outcome: Outcome;
  /** How long its latest round took, with all that is not timed. */
  roundSeconds: number;
}

export class RowRun {
  private readonly elapsed = stopwatch();
  private readonly turns: readonly Turn[];

  constructor(
    private readonly load: Load,
    private readonly plan: ComparisonPlan,
    private readonly row: Row,
    entrants: readonly Entrant[],
  ) {
    this.turns = entrants.map((entrant) => ({
      entrant,
      outcome: { trials: [], bystanderCores: [] },
      roundSeconds: 0,
    }));
  }

  async run(limitSeconds: number): Promise<RowResult> {
    const { row, turns } = this;
    if (row.kind === 'restart') {
      // One after the other, since the stored bytes of both might not fit in the page cache.
      for (const [index, turn] of turns.entries())
        await this.contest([turn], (limitSeconds * (index + 1)) / turns.length);
    } else await this.contest(turns, limitSeconds);
    const outcomes = Object.fromEntries(turns.map(({ entrant, outcome }) => [entrant.side, outcome]));
    return { row, seconds: this.elapsed(), outcomes };
  }

  private async contest(turns: readonly Turn[], deadlineSeconds: number): Promise<void> {
    const { least, most } = this.plan.trials;
    const roundOf = (some: readonly Turn[]): number => some.reduce((sum, turn) => sum + turn.roundSeconds, 0);
    for (const [index, turn] of turns.entries()) {
      const isCold = !turn.entrant.isUp;
      await this.attempt(turn, () => turn.entrant.begin(this.row));
      const freeSeconds = deadlineSeconds - this.elapsed() - (least + 1) * roundOf(turns.slice(0, index));
      const share = weightOf(turn) / turns.slice(index).reduce((sum, later) => sum + weightOf(later), 0);
      await this.attempt(turn, () => this.warm(turn, freeSeconds * share, isCold));
    }
    // Whoever warmed up first has since been idle, and a runtime gives back its heap and code then.
    for (const turn of turns.slice(0, -1))
      if (turn.outcome.warmUp !== undefined) await this.attempt(turn, () => this.round(turn, 'warm-up'));
    for (let round = 0; round < most; round++) {
      if (round >= least && this.elapsed() + roundOf(turns) > deadlineSeconds) break;
      for (const turn of inTurn(turns, round)) await this.attempt(turn, () => this.trial(turn));
    }
    for (const turn of turns) await this.attempt(turn, () => turn.entrant.finish());
  }

  private async warm(turn: Turn, limitSeconds: number, isCold: boolean): Promise<void> {
    const { kind } = this.row;
    // A restart is cold by nature, and the survivors of a failover are warm from the rows before it.
    if (kind === 'restart' || kind === 'failover') return;
    // This brings the programs' own files into the page cache.
    if (kind === 'start' || kind === 'bare loop') {
      await this.round(turn, 'warm-up');
      return;
    }
    const costs = async (): Promise<Record<string, number>> => {
      const phases = Object.entries(await this.round(turn, 'warm-up'));
      return Object.fromEntries(phases.map(([phase, { cpuSecondsPerGb = NaN }]) => [phase, cpuSecondsPerGb]));
    };
    const options = { windowRounds: isCold ? 3 : 2, spareRounds: this.plan.trials.least + 1 };
    turn.outcome.warmUp = await warmUp(costs, limitSeconds, options);
  }

  /** The idle cluster is metered rather than frozen: on thawing, its nodes would take each other for dead. */
  private async trial(turn: Turn): Promise<void> {
    const { trials, bystanderCores } = turn.outcome;
    const bystander = this.turns.find((other) => other !== turn && other.entrant.isUp)?.entrant;
    // A bystander that has died fails its own next trial, and not this one.
    const used = async (): Promise<number> => (await bystander?.cpuSeconds().catch(() => NaN)) ?? NaN;
    const before = await used();
    trials.push(await this.round(turn, `trial ${trials.length + 1}`));
    const cores = ((await used()) - before) / turn.roundSeconds;
    if (cores >= 0) bystanderCores.push(cores);
  }

  private async round(turn: Turn, label: string): Promise<Trial> {
    const elapsed = stopwatch();
    const trial = await turn.entrant.trial(this.row);
    turn.roundSeconds = elapsed();
    say(`${this.row.name}, ${SIDE_NAMES[turn.entrant.side]}, ${label}: ${describeTrial(trial)}`);
    return trial;
  }

  /** A side that fails is out of this row, and gets a new cluster for the next. */
  private async attempt(turn: Turn, work: () => Promise<unknown>): Promise<void> {
    if (turn.outcome.failure !== undefined) return;
    try {
      await work();
    } catch (error) {
      for (
        let cause: unknown = error;
        cause !== undefined;
        cause = cause instanceof Error ? cause.cause : undefined
      ) {
        const message = cause instanceof Error ? cause.message : 'An unknown error.';
        say(`${this.row.name}: ${message}`);
        turn.outcome.failure = message;
      }
      turn.roundSeconds = 0;
      await this.load.abandon();
      await turn.entrant.stop();
    }
  }
}

export function describeTrial(trial: Trial): string {
  const phases = Object.entries(trial).map(([phase, { seconds, mbPerSecond, cpuSecondsPerGb, p99Ms }]) =>
    [
      phase,
      seconds !== undefined && `in ${figure(seconds)} s`,
      mbPerSecond !== undefined && `${figure(mbPerSecond)} MB/s`,
      cpuSecondsPerGb && `at ${figure(cpuSecondsPerGb)} CPU-s/GB`,
      p99Ms !== undefined && `with a p99 of ${figure(p99Ms)} ms`,
    ]
      .filter(Boolean)
      .join(' '),
  );
  return phases.join(', ');
}
