// A transactional application that does as it is told, written once with each of other people's clients. It takes the
// servers as its argument and `SESSION COMMAND ARGUMENT...` lines as its input, and answers each line with
// `= ok VALUE...` or `= error TEXT`. A session is a transactional producer, and perhaps a consumer:
//   open TRANSACTIONAL_ID [GROUP PROTOCOL TOPIC...]   the consumer is read_committed, and starts at the earliest offset
//   take COUNT                                        waits for so many records, and gives their values
//   begin
//   send TOPIC VALUE                                  to partition 0, and waits until it is stored
//   commit, abort                                     each first sends the offsets of what was taken
//   close
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Command, goProgram, javaProgram, Subprocess } from '../../support/index.ts';
import { installNodeClients, python } from '../clients/install.ts';

export type Protocol = 'classic' | 'consumer';

/** Rejects with the client's own words for an error. */
export type Session = (command: string, ...args: (string | number)[]) => Promise<string[]>;

export interface Peer {
  readonly name: string;
  readonly protocols: readonly Protocol[];
  install(): Promise<Command>;
}

export class Application {
  readonly #process: Subprocess;
  #sessionCount = 0;

  private constructor(command: Command) {
    this.#process = new Subprocess(command);
  }

  static async start(peer: Peer, servers: string): Promise<Application> {
    return new Application([...(await peer.install()), servers]);
  }

  async open(
    transactionalId: string,
    ...subscription: [] | [string, Protocol, ...string[]]
  ): Promise<Session> {
    const name = ++this.#sessionCount;
    const session: Session = (...words) => this.#ask([name, ...words].join(' '));
    await session('open', transactionalId, ...subscription);
    return session;
  }

  kill(): void {
    this.#process.signal('SIGKILL');
  }

  async #ask(line: string): Promise<string[]> {
    this.#process.forgetOutput();
    this.#process.stdin.write(`${line}\n`);
    const answer = await this.#process.line((text) => text.startsWith('= '));
    const [, outcome, ...words] = answer.trim().split(' ');
    if (outcome !== 'ok') throw new Error(`\`${line}\` failed: ${words.join(' ')}`);
    return words;
  }
}

const here = fileURLToPath(new URL('.', import.meta.url));
const BOTH: Protocol[] = ['classic', 'consumer'];

export const java: Peer = {
  name: 'Java',
  protocols: BOTH,
  install: () => javaProgram(new URL('JavaTransactions.java', import.meta.url)),
};

export const PEERS: readonly Peer[] = [
  java,
  {
    name: 'librdkafka',
    protocols: BOTH,
    install: async () => [await python(), '-uB', join(here, 'librdkafka_app.py')],
  },
  {
    name: 'KafkaJS',
    protocols: ['classic'],
    async install() {
      await installNodeClients();
      return [process.execPath, join(here, 'kafkajs-app.js')];
    },
  },
  {
    name: 'franz-go',
    protocols: BOTH,
    install: async () => [await goProgram('franz-transactions', join(here, 'go'))],
  },
];
