// A reader's terminal: one shell, in a scratch copy of the checkout, on free ports in place of the documented ones.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { freePort, REPOSITORY_ROOT, temporaryDirectory, waitFor } from '../support/index.ts';

const DOCUMENTED_PORTS = [9092, 9093, 9094, 9192, 9193, 9194];
const END_OF_SCRIPT = /\0(\d+)\n$/;

export class Terminal {
  private readonly shell: ChildProcessWithoutNullStreams;
  private printed = '';

  static async open(): Promise<Terminal> {
    // In a row, since `lograft dev` counts up from its first.
    let ports: number[] = [];
    while (ports.length < DOCUMENTED_PORTS.length) {
      const port = await freePort();
      ports = ports.at(-1) === port - 1 ? [...ports, port] : [port];
    }
    return new Terminal(ports);
  }

  private constructor(private readonly ports: readonly number[]) {
    const cwd = temporaryDirectory();
    symlinkSync(join(REPOSITORY_ROOT, 'bin'), join(cwd, 'bin'));
    mkdirSync(join(cwd, 'config'));
    for (const name of readdirSync(join(REPOSITORY_ROOT, 'config'))) {
      const settings = readFileSync(join(REPOSITORY_ROOT, 'config', name), 'utf8');
      writeFileSync(join(cwd, 'config', name), renumber(settings, DOCUMENTED_PORTS, ports));
    }
    const PATH = `${dirname(process.execPath)}${delimiter}${process.env.PATH}`;
    this.shell = spawn('bash', { cwd, env: { ...process.env, PATH, npm_command: '' } });
    this.shell.stdout.setEncoding('utf8').on('data', (text: string) => (this.printed += text));
    this.shell.stderr.resume();
    // The shell's input ends however this process does, so no job outlives it.
    this.shell.stdin.write(`trap 'kill -9 $(jobs -p); wait' EXIT; trap 'exit 1' PIPE\n`);
  }

  /** Runs a script to its end. The output has the documented ports, and `failed` covers each of its commands. */
  async run(script: string): Promise<{ output: string; failed: boolean }> {
    const explicit = script
      .replaceAll(/lograft(?:\.js)? dev\b(?!.*--port)/g, '$& --port 9092')
      .replaceAll(
        /lograft(?:\.js)? (?:topics|produce|consume)\b(?!(?:.|\\\n)*--bootstrap-server)/g,
        '$& --bootstrap-server localhost:9092',
      );
    this.printed = '';
    this.shell.stdin.write(
      `failed=0; trap failed=1 ERR; {\n${renumber(explicit, DOCUMENTED_PORTS, this.ports)}\n} </dev/null 2>&1\n` +
        `printf '\\0%s\\n' $failed\n`,
    );
    const printed = await waitFor(`the end of ${script}`, () => this.printed, {
      until: (text) => END_OF_SCRIPT.test(text),
    });
    const output = printed
      .replace(END_OF_SCRIPT, '')
      // The shell's notice of a killed job, which comes whenever it next looks.
      .replaceAll(/^bash: line \d+: +\d+ Killed.*\n/gm, '');
    return { output: renumber(output, this.ports, DOCUMENTED_PORTS), failed: !printed.endsWith('\x000\n') };
  }

  async close(): Promise<void> {
    this.shell.stdin.end();
    if (this.shell.exitCode === null) await once(this.shell, 'exit');
  }
}

function renumber(text: string, from: readonly number[], to: readonly number[]): string {
  return text.replaceAll(/(?<=:|--port )\d{4,5}\b/g, (port) =>
    String(to[from.indexOf(Number(port))] ?? port),
  );
}
