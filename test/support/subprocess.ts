import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Writable } from 'node:stream';
import { killAtExit } from './leftovers.ts';

/** A program and its arguments. No shell is involved. */
export type Command = readonly [program: string, ...args: string[]];

interface SpawnOptions {
  cwd?: string;
  /** Added to this process's environment. */
  env?: Record<string, string>;
}

interface RunOptions extends SpawnOptions {
  input?: string | Uint8Array;
  timeoutMs?: number;
}

interface Outcome {
  /** Null if a signal ended the process, or it never started. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

const TAIL_LINES = 40;

/** A running program whose output is kept. It never outlives this process. */
export class Subprocess {
  /** The lines of stdout and stderr, in order of arrival. */
  readonly lines: string[] = [];
  /** Resolves once the process has ended and all its output has been read. */
  readonly ended: Promise<Outcome>;
  readonly #command: Command;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #watchers = new Set<(line: string) => void>();
  readonly #text = { stdout: '', stderr: '' };
  #running = true;

  constructor(command: Command, { cwd, env }: SpawnOptions = {}) {
    const [program, ...args] = command;
    this.#command = command;
    this.#child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
    killAtExit(this.#child);
    // A program may exit without reading its input; its exit code tells the story.
    this.#child.stdin.on('error', () => {});

    const text = this.#text;
    for (const name of ['stdout', 'stderr'] as const) {
      const input = this.#child[name].setEncoding('utf8');
      input.on('data', (chunk: string) => (text[name] += chunk));
      createInterface({ input }).on('line', (line) => this.#record(line));
    }
    this.#child.on('error', (error) => {
      text.stderr += error.message;
      this.#record(error.message);
    });
    this.ended = new Promise((resolve) => {
      this.#child.once('close', (exitCode) => {
        this.#running = false;
        resolve({ exitCode: this.#child.pid === undefined ? null : exitCode, ...text });
      });
    });
  }

  get pid(): number {
    if (this.#child.pid === undefined) throw this.failure('did not start');
    return this.#child.pid;
  }

  get running(): boolean {
    return this.#running;
  }

  get stdin(): Writable {
    return this.#child.stdin;
  }

  signal(name: NodeJS.Signals): void {
    this.#child.kill(name);
  }

  /** The first line, past or future, that `matches`. Fails as soon as the process ends without one. */
  async line(matches: (line: string) => boolean, timeoutMs = 120_000): Promise<string> {
    const past = this.lines.find(matches);
    if (past !== undefined) return past;
    const seen = new Promise<string>((resolve) => {
      const watcher = (line: string): void => {
        if (!matches(line)) return;
        this.#watchers.delete(watcher);
        resolve(line);
      };
      this.#watchers.add(watcher);
    });
    const line = await this.#within(timeoutMs, Promise.race([seen, this.ended]));
    if (typeof line === 'string') return line;
    throw this.failure(`ended with code ${line.exitCode} before printing the expected line`);
  }

  /** Drops the output so far, for a program that prints more in all than a string can hold. */
  forgetOutput(): void {
    this.lines.length = 0;
    this.#text.stdout = '';
  }

  /** Waits for the end of the process. */
  end(timeoutMs = 240_000): Promise<Outcome> {
    return this.#within(timeoutMs, this.ended);
  }

  /** An error that shows the command and its last output. */
  failure(problem: string): Error {
    const tail = this.lines.slice(-TAIL_LINES).join('\n');
    return new Error(`\`${this.#command.join(' ')}\` ${problem}. Its last output:\n${tail}`);
  }

  #record(line: string): void {
    this.lines.push(line);
    for (const watcher of this.#watchers) watcher(line);
  }

  async #within<Result>(timeoutMs: number, awaited: Promise<Result>): Promise<Result> {
    let timer: NodeJS.Timeout | undefined;
    const expired = new Promise<never>((_resolve, reject) => {
      timer = setTimeout(() => {
        this.signal('SIGKILL');
        reject(this.failure(`was killed after a wait of ${timeoutMs} ms`));
      }, timeoutMs);
    });
    try {
      return await Promise.race([awaited, expired]);
    } finally {
      clearTimeout(timer);
    }
  }
}

/** Runs a command to its end, whatever its exit code. */
export function run(command: Command, options: RunOptions = {}): Promise<Outcome> {
  return startWithInput(command, options).end(options.timeoutMs);
}

/** Runs a command that must succeed, and returns its stdout. */
export async function output(command: Command, options: RunOptions = {}): Promise<string> {
  const subprocess = startWithInput(command, options);
  const { exitCode, stdout } = await subprocess.end(options.timeoutMs);
  if (exitCode !== 0) throw subprocess.failure(`failed with code ${exitCode}`);
  return stdout;
}

function startWithInput(command: Command, options: RunOptions): Subprocess {
  const subprocess = new Subprocess(command, options);
  subprocess.stdin.end(options.input ?? '');
  return subprocess;
}
