const OFFSET_DIGITS = 20;

export const SEGMENT_SUFFIXES = ['.log', '.index', '.timeindex'] as const;
/** Of files that count only once they have been renamed. */
export const UNFINISHED_SUFFIXES = [
  '.log.cleaned',
  '.index.cleaned',
  '.timeindex.cleaned',
  '.checkpoint.tmp',
  '.swap.tmp',
] as const;

export type Suffix = (typeof SEGMENT_SUFFIXES | typeof UNFINISHED_SUFFIXES)[number] | '.checkpoint' | '.swap';

export function pathAt(directory: string, offset: number, suffix: Suffix): string {
  return `${directory}/${String(offset).padStart(OFFSET_DIGITS, '0')}${suffix}`;
}

/** The offset that a segment's or a checkpoint's file is named by. */
export function offsetInName(name: string): number | undefined {
  const offset = Number(/^(\d{20})\./.exec(name)?.[1]);
  return Number.isSafeInteger(offset) ? offset : undefined;
}

/** The offsets of the files of one kind, in the order of the listing. */
export function offsetsNamed(names: readonly string[], suffix: Suffix): number[] {
  return names.flatMap((name) => (name.slice(OFFSET_DIGITS) === suffix ? (offsetInName(name) ?? []) : []));
}
