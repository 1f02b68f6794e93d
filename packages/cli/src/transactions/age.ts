const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
] as const;

/** As `4.2s` or `1.5h`, in the largest unit that it fills. */
export function ageText(ageMs: number | undefined): string | undefined {
  if (ageMs === undefined) return undefined;
  const [unit, unitMs] = UNITS.find(([, each]) => ageMs >= each) ?? ['s', 1000];
  return `${(ageMs / unitMs).toFixed(1)}${unit}`;
}
