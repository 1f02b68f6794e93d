import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type Command, waitFor } from '../support/index.ts';

const END_OF_SCRIPT = /\0(\d+)\n$/;

export interface Outcome {
  readonly output: string;
  readonly failed: boolean;
}

/** One bash, whose variables and jobs last from script to script. */
export class Shell {
  private readonly bash: ChildProcessWithoutNullStreams;
  private printed = '';
  private complaints = '';

  constructor([program, ...args]: Command, cwd: string, env: Record<string, string>) {
    this.bash = spawn(program, args, { cwd, env: { ...process.env, ...env } });
    this.bash.stdout.setEncoding('utf8').on('data', (text: string) => (this.printed += text));
    this.bash.stderr.setEncoding('utf8').on('data', (text: string) => (this.complaints += text));
    this.bash.stdin.on('error', () => {});
    // The shell's input ends however this process does, so no job outlives it.
    this.bash.stdin.write(`trap 'kill -9 $(jobs -p); wait' EXIT; trap 'exit 1' PIPE\n`);
  }

  /** Runs a script to its end. `failed` covers each of its commands. */
  async run(script: string): Promise<Outcome> {
    this.printed = '';
    this.bash.stdin.write(
      `failed=0; trap failed=1 ERR; {\n${script}\n} </dev/null 2>&1\nprintf '\\0%s\\n' $failed\n`,
    );
    const printed = await waitFor(`the end of ${script}`, () => this.printed, {
      until: (text) => END_OF_SCRIPT.test(text) || this.hasEnded,
    });
    if (!END_OF_SCRIPT.test(printed)) throw new Error(`The shell has ended: ${printed}${this.complaints}`);
    const output = printed
      .replace(END_OF_SCRIPT, '')
      // The shell's notice of a killed job, which comes whenever it next looks.
      .replaceAll(/^bash: line \d+: +\d+ Killed.*\n/gm, '');
    return { output, failed: !printed.endsWith('\x000\n') };
  }

  async close(): Promise<void> {
    this.bash.stdin.end();
    if (!this.hasEnded) await once(this.bash, 'exit');
  }

  private get hasEnded(): boolean {
    return this.bash.exitCode !== null || this.bash.signalCode !== null;
  }
}
