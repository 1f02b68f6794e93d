// A reader's terminal: one shell, in a scratch copy of the checkout, on free ports in place of the documented ones.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { freePort, REPOSITORY_ROOT, Subprocess, temporaryDirectory, waitFor } from '../support/index.ts';
import { filesIn } from './page.ts';
import { type Outcome, Shell } from './shell.ts';

const DOCUMENTED_PORTS = [9092, 9093, 9094, 9192, 9193, 9194];

export class Terminal {
  private readonly cwd = temporaryDirectory();
  private readonly env: Record<string, string>;
  private readonly shell: Shell;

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
    const { cwd } = this;
    const tools = join(cwd, 'node_modules', '.bin');
    mkdirSync(tools, { recursive: true });
    symlinkSync(join(REPOSITORY_ROOT, 'bin'), join(cwd, 'bin'));
    symlinkSync(REPOSITORY_ROOT, join(cwd, 'node_modules', 'lograft'));
    writeFileSync(join(tools, 'lograft'), `#!/bin/sh\nexec node '${cwd}/bin/lograft.js' "$@"\n`, {
      mode: 0o755,
    });
    for (const path of [...filesIn('config', ''), ...filesIn('examples', '')]) {
      mkdirSync(join(cwd, dirname(path)), { recursive: true });
      const text = readFileSync(join(REPOSITORY_ROOT, path), 'utf8');
      writeFileSync(join(cwd, path), renumber(text, DOCUMENTED_PORTS, ports));
    }
    writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
    this.env = {
      PATH: [tools, dirname(process.execPath), process.env.PATH].join(delimiter),
      LOGRAFT_BOOTSTRAP_SERVER: `localhost:${ports[0]}`,
      npm_command: '',
      NO_COLOR: '1',
    };
    this.shell = new Shell(['bash'], cwd, this.env);
  }

  /** Runs a script to its end. The output has the documented ports. */
  async run(script: string): Promise<Outcome> {
    const explicit = script.replaceAll(/lograft(?:\.js)? dev\b(?!.*--port)/g, '$& --port 9092');
    const { output, failed } = await this.shell.run(renumber(explicit, DOCUMENTED_PORTS, this.ports));
    return { output: renumber(output, this.ports, DOCUMENTED_PORTS), failed };
  }

  /** Runs an ES module to its end, or interrupts it once its output is `enough`. */
  async runModule(source: string, enough?: (output: string) => boolean): Promise<Outcome> {
    const { cwd, env, ports } = this;
    writeFileSync(join(cwd, 'example.js'), renumber(source, DOCUMENTED_PORTS, ports));
    const program = new Subprocess([process.execPath, 'example.js'], { cwd, env });
    const output = (): string => renumber(program.lines.join('\n'), ports, DOCUMENTED_PORTS);
    if (enough === undefined) {
      const { exitCode } = await program.end(120_000);
      return { output: output(), failed: exitCode !== 0 };
    }
    await waitFor('its output', output, { until: (text) => enough(text) || !program.running });
    const outcome = { output: output(), failed: !program.running };
    program.signal('SIGINT');
    await program.end(120_000);
    return outcome;
  }

  close(): Promise<void> {
    return this.shell.close();
  }
}

function renumber(text: string, from: readonly number[], to: readonly number[]): string {
  return text.replaceAll(/(?<=:|--port )\d{4,5}\b/g, (port) =>
    String(to[from.indexOf(Number(port))] ?? port),
  );
}
