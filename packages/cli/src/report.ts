/** What a command has found or done, for people or, with `--json`, for programs. */
import { printable, printLines } from './output.ts';

/** On one line unless indented. JSON itself lets DEL and the C1 controls through, which a terminal would obey. */
export function toJson(
  data: unknown,
  indent?: number,
  replacer?: (key: string, value: unknown) => unknown,
): string {
  return JSON.stringify(data, replacer, indent).replaceAll(
    /[\u007F-\u009F]/g,
    (control) => `\\u00${control.charCodeAt(0).toString(16)}`,
  );
}

/** Prints `data` as one JSON document if `--json` was given, and otherwise the lines that `describe` makes of it. */
export function report<Data extends object>(
  flags: { readonly json?: boolean },
  data: Data,
  describe: (data: Data) => Iterable<string>,
): Promise<void> {
  if (!flags.json) return printLines(describe(data));
  // A producer id has 64 bits, which many readers of JSON would round.
  const plain = (_key: string, value: unknown): unknown =>
    typeof value === 'bigint' ? `${value}` : (value ?? null);
  return printLines([toJson(data, process.stdout.isTTY ? 2 : undefined, plain)]);
}

type Cell = string | number | bigint | null | undefined;

/** Lines with the columns aligned. An absent or empty cell is a dash, as in Kafka's tools. */
export function table(rows: readonly (readonly Cell[])[]): string[] {
  const texts = rows.map((row) => row.map((cell) => printable(String(cell ?? '')) || '-'));
  const widths: number[] = [];
  for (const row of texts) {
    row.forEach((text, column) => (widths[column] = Math.max(widths[column] ?? 0, text.length)));
  }
  return texts.map((row) =>
    row
      .map((text, column) => text.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
