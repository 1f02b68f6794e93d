/** Each round is in the opposite order to the last, so that a drift of the machine favours none. */
export function inTurn<Entrant>(entrants: readonly Entrant[], round: number): readonly Entrant[] {
  return round % 2 === 0 ? entrants : entrants.toReversed();
}

/** Progress goes to stderr, which leaves stdout to the report. */
export function say(text: string): void {
  console.error(`[${process.uptime().toFixed(0)} s] ${text}`);
}

export function stopwatch(): () => number {
  const startMs = performance.now();
  return () => (performance.now() - startMs) / 1000;
}
