// An operator's workstation and machines, each with its own network stack, host name, /etc/lograft and /var/lib/lograft.
// One bridge joins them to each other and to nothing else. The workstation's shell is the first process of their
// process namespace, so when it ends the kernel removes everything.
import { symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Outcome, Shell } from '../../docs/shell.ts';
import { REPOSITORY_ROOT, temporaryDirectory } from '../../support/index.ts';

const NAMESPACES = ['--map-root-user', '--net', '--mount', '--uts', '--pid', '--kill-child', '--mount-proc'];

const pathOf = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

export const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

export class Site {
  /** The workstation's working directory, which the test can read too. */
  readonly directory = temporaryDirectory();
  readonly #shell: Shell;
  readonly #machines: string[] = [];

  /** `program` is what every machine has as its `lograft`. */
  static async open(program = join(REPOSITORY_ROOT, 'bin', 'lograft.js')): Promise<Site> {
    const site = new Site(program);
    await site.sh(`source ${quoted(pathOf('site.sh'))}`).catch(async (cause) => {
      await site.close();
      const needs = 'Linux with util-linux and iproute2, and the right to make user namespaces';
      throw new Error(`Could not make the machines. This needs ${needs}.`, { cause });
    });
    return site;
  }

  private constructor(program: string) {
    const installed = temporaryDirectory();
    symlinkSync(program, join(installed, 'lograft'));
    const path = [pathOf('bin'), installed, dirname(process.execPath), process.env.PATH, '/usr/sbin'];
    this.#shell = new Shell(['unshare', ...NAMESPACES, 'bash'], this.directory, {
      PATH: path.join(delimiter),
      SITE: temporaryDirectory(),
      UNIT: join(REPOSITORY_ROOT, 'config', 'lograft.service'),
      no_proxy: '*',
      NO_COLOR: '1',
    });
  }

  async addMachines(...names: string[]): Promise<void> {
    for (const name of names) await this.sh(`add_machine ${name} ${this.#machines.push(name)}`);
  }

  /** At the workstation, from where `ssh` reaches the machines. */
  run(script: string): Promise<Outcome> {
    return this.#shell.run(script);
  }

  /** The same for a script that must succeed. */
  async sh(script: string): Promise<string> {
    const { output, failed } = await this.run(script);
    if (failed) throw new Error(`This failed:\n${script}\nIt printed:\n${output}`);
    return output;
  }

  /** The link goes first, so the others hear nothing: no reset, and no refusal. */
  async cutPower(machine: string): Promise<void> {
    await this.sh(`ip link set ${machine} down; ssh ${machine} systemctl kill --signal KILL lograft`);
  }

  async restorePower(machine: string): Promise<void> {
    await this.sh(`ip link set ${machine} up; ssh ${machine} systemctl start lograft`);
  }

  /** Every line that the machine's node has printed. */
  async journal(machine: string): Promise<string[]> {
    return (await this.run(`cat "$SITE/${machine}/journal"`)).output.trimEnd().split('\n');
  }

  /** For the report of a failure. */
  async journalTails(): Promise<string> {
    return (await this.run('tail -n 25 "$SITE"/*/journal')).output;
  }

  close(): Promise<void> {
    return this.#shell.close();
  }
}
