// A cold JVM takes in records several times slower than a warm one, so a ratio against it would be false.
import { median } from './statistics.ts';

const WINDOW_ROUNDS = 3;
const LEAST_FALL = 0.05;

/** Each of a round's costs in CPU, by name. */
type Round = Readonly<Record<string, number>>;

export interface WarmUp {
  readonly seconds: number;
  /** False if time ran out first. */
  readonly hasLevelledOff: boolean;
  readonly rounds: readonly Round[];
}

/** Runs rounds until no cost is still falling, or until the limit has passed. */
export async function warmUp(runRound: () => Promise<Round>, limitSeconds: number): Promise<WarmUp> {
  const startMs = performance.now();
  const rounds: Round[] = [];
  for (;;) {
    const last = await runRound();
    rounds.push(last);
    const seconds = (performance.now() - startMs) / 1000;
    const hasLevelledOff = Object.keys(last).every((cost) =>
      isLevel(rounds.map((round) => round[cost] ?? NaN)),
    );
    if (hasLevelledOff || seconds >= limitSeconds) return { seconds, hasLevelledOff, rounds };
  }
}

/** Compares medians of several rounds, so that one slow round does not pass for the end of the fall. */
function isLevel(costs: readonly number[]): boolean {
  if (costs.length < 2 * WINDOW_ROUNDS) return false;
  const earlier = median(costs.slice(-2 * WINDOW_ROUNDS, -WINDOW_ROUNDS));
  return median(costs.slice(-WINDOW_ROUNDS)) >= (1 - LEAST_FALL) * earlier;
}
