// A cold JVM takes in records several times slower than a warm one, so a ratio against it would be false.
import { median } from './statistics.ts';

const LEAST_FALL = 0.05;

/** Each of a round's costs in CPU, by name. */
type Round = Readonly<Record<string, number>>;

export interface WarmUp {
  readonly seconds: number;
  /** False if time ran out first. */
  readonly hasLevelledOff: boolean;
  readonly rounds: readonly Round[];
}

interface WarmUpOptions {
  /** How many rounds make a median. */
  readonly windowRounds?: number;
  /** The limit must leave time for so many rounds as long as the last. */
  readonly spareRounds?: number;
}

/** Runs rounds until no cost is still falling, or until the limit has passed. */
export async function warmUp(
  runRound: () => Promise<Round>,
  limitSeconds: number,
  { windowRounds = 3, spareRounds = 0 }: WarmUpOptions = {},
): Promise<WarmUp> {
  const startMs = performance.now();
  const rounds: Round[] = [];
  for (let before = 0; ;) {
    const last = await runRound();
    rounds.push(last);
    const seconds = (performance.now() - startMs) / 1000;
    const hasLevelledOff = Object.keys(last).every((cost) =>
      isLevel(
        rounds.map((round) => round[cost] ?? NaN),
        windowRounds,
      ),
    );
    if (hasLevelledOff || seconds + spareRounds * (seconds - before) >= limitSeconds)
      return { seconds, hasLevelledOff, rounds };
    before = seconds;
  }
}

/** Compares medians of several rounds, so that one slow round does not pass for the end of the fall. */
function isLevel(costs: readonly number[], windowRounds: number): boolean {
  if (costs.length < 2 * windowRounds) return false;
  const earlier = median(costs.slice(-2 * windowRounds, -windowRounds));
  return median(costs.slice(-windowRounds)) >= (1 - LEAST_FALL) * earlier;
}
