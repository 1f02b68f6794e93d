const UNITS = ['kB', 'MB', 'GB', 'TB', 'PB'];

/** As in `980 B` and `1.5 GB`. `--json` has the exact counts. */
export function size(bytes: number | undefined): string | undefined {
  if (bytes === undefined) return undefined;
  if (bytes < 1000) return `${bytes} B`;
  // Compared as rounded, so that nothing shows as 1000.0 of a unit.
  const power = UNITS.findLastIndex((_, index) => bytes >= 999.95 * 1000 ** index);
  return `${(bytes / 1000 ** (power + 1)).toFixed(1)} ${UNITS[power]}`;
}
