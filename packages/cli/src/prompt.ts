import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { Interrupted } from './interrupts.ts';

/** Asks at the terminal, which must be the standard input. Ctrl-C and Ctrl-D end the command. */
export function ask(question: string, { isSecret = false } = {}): Promise<string> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  // The terminal stops echoing before the question is shown, or what is typed at once would appear.
  const lines = createInterface({
    input: process.stdin,
    output: nowhere,
    terminal: isSecret,
    historySize: 0,
  });
  process.stderr.write(question);
  return new Promise<string>((resolve, reject) => {
    lines.once('line', resolve).once('close', () => reject(new Interrupted()));
  }).finally(() => {
    lines.close();
    if (isSecret) process.stderr.write('\n');
  });
}
