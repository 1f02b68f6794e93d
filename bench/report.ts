import type { Environment } from './environment.ts';
import type { Summary } from './statistics.ts';
import type { WarmUp } from './warm-up.ts';

export function describeSetting({ machine, lograft, kafka }: Omit<Environment, 'client'>): string[] {
  const programs = [lograft, kafka].filter((program) => program !== undefined);
  return [
    `- Machine: ${machine}. The client shares it with the brokers.`,
    `- Brokers: ${programs.join('; ')}.`,
  ];
}

export function heading(brokers: number): string {
  return brokers === 1
    ? '### One broker'
    : `### ${brokers} brokers, ${brokers} copies, \`min.insync.replicas=2\``;
}

/** The first columns hold words, and the rest figures. */
export function table(
  header: readonly string[],
  rows: readonly (readonly string[])[],
  wordColumns = 1,
): string {
  const rule = header.map((_, column) => (column < wordColumns ? '---' : '---:'));
  return [header, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function warnings(notComparable: readonly string[]): string[] {
  return notComparable.map((reason) => `**Not comparable: ${reason}.**`);
}

export function verdict(isMet: boolean): string {
  return isMet ? 'met' : '**missed**';
}

export function describeWarmUp({ warmUp }: { warmUp?: WarmUp }): string {
  if (warmUp === undefined) return '';
  const ending = warmUp.hasLevelledOff ? 'levelled off' : '**did not level off**';
  return `${counted(warmUp.rounds.length, 'round')}, ${warmUp.seconds.toFixed(0)} s, ${ending}`;
}

export function spread(summary: Summary | undefined): string {
  if (summary === undefined) return '';
  const { median, min, max, samples } = summary;
  return samples.length === 1 ? figure(median) : `${figure(median)} (${figure(min)} to ${figure(max)})`;
}

export function figure(value: number): string {
  if (!Number.isFinite(value)) return 'n/a';
  const digits = value >= 100 ? 0 : value >= 10 ? 1 : 2;
  return value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}
