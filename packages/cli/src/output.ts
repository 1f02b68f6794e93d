import { OperatorError } from '@lograft/host';

/** Whoever read our output has gone, as `head` does. */
export class OutputClosed extends Error {
  override readonly name = 'OutputClosed';
}

// Each write reports its own failure.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\t': '\\t', '\n': '\\n', '\r': '\\r' };

function spellOut(control: string): string {
  return SHORT_ESCAPES[control] ?? `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`;
}

/** Spells out whatever could move a terminal's cursor or change its state. Tabs and newlines stay. */
export function escapeControls(text: string): string {
  return text.replaceAll(/[^\P{Cc}\t\n]/gu, spellOut);
}

/** For others' text within a line of ours, where a tab or a newline could pass for another column or row. */
export function printable(text: string): string {
  return text.replaceAll(/\p{Cc}/gu, spellOut);
}

const ERASE_LINE = '\r\u001B[K';
let isStatusShown = false;

/** Shows a line on the terminal at stderr, until the next status or any other output takes its place. */
export function showStatus(text: string): void {
  // A line that wrapped could not be erased.
  const width = (process.stderr.columns || 80) - 1;
  process.stderr.write(ERASE_LINE + printable(text).slice(0, width));
  isStatusShown = true;
}

export function clearStatus(): void {
  if (isStatusShown) process.stderr.write(ERASE_LINE);
  isStatusShown = false;
}

/** Writes to stdout, and resolves once that has room for more. A pipe or a file gets the exact bytes. */
export function print(data: string | Buffer): Promise<void> {
  if (process.stdout.isTTY) clearStatus();
  return new Promise((resolve, reject) => {
    process.stdout.write(process.stdout.isTTY ? escapeControls(data.toString()) : data, (error) => {
      if (!error) return resolve();
      const isClosed = 'code' in error && ['EPIPE', 'ECONNRESET', 'EOF'].includes(String(error.code));
      reject(isClosed ? new OutputClosed() : new OperatorError(`Cannot write the output: ${error.message}.`));
    });
  });
}

/** Writes a line to stderr, if anyone is there to read it. */
export function tell(line: string): Promise<void> {
  clearStatus();
  return new Promise((resolve) => process.stderr.write(`${escapeControls(line)}\n`, () => resolve()));
}

const CHUNK_LENGTH = 64 * 1024;

/** Prints any number of lines in few writes, including those that came before a failure. */
export async function printLines(lines: Iterable<string> | AsyncIterable<string>): Promise<void> {
  let chunk = '';
  const flush = (): Promise<void> => {
    const full = chunk;
    chunk = '';
    return print(full);
  };
  try {
    for await (const line of lines) {
      chunk += `${line}\n`;
      if (chunk.length >= CHUNK_LENGTH) await flush();
    }
  } finally {
    if (chunk !== '') await flush();
  }
}
