import { OperatorError } from '@lograft/host';

/** Whoever read our output has gone, as `head` does. */
export class OutputClosed extends Error {
  override readonly name = 'OutputClosed';
}

// Each write reports its own failure.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

/** Spells out whatever could move a terminal's cursor or change its state. Tabs and newlines stay. */
export function escapeControls(text: string): string {
  return text.replaceAll(
    /[^\P{Cc}\t\n]/gu,
    (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
}

/** Writes to stdout, and resolves once that has room for more. A pipe or a file gets the exact bytes. */
export function print(data: string | Buffer): Promise<void> {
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
