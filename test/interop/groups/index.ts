// An everyday application, written once with each of other people's clients. The programs take the same commands,
// and end cleanly when their input does:
//   produce SERVERS TOPIC                 sends each line as a key and a value, and prints `sent VALUE` once it is stored
//   member SERVERS TOPIC GROUP PROTOCOL   consumes from the earliest offset, commits by itself, and prints
//                                         `read PARTITION OFFSET VALUE`
// They change no setting but to heartbeat, commit and retry sooner than by default.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Command, goProgram, javaProgram, output, Subprocess } from '../../support/index.ts';
import { newestNode } from '../../support/newest-node.ts';
import { installKcat, installNodeClients, python } from '../clients/install.ts';

/** The classic protocol with an eager or a cooperative assignor, or the newer protocol. */
export type Protocol = 'range' | 'cooperative' | 'consumer';

export interface Read {
  readonly partition: number;
  readonly offset: number;
  readonly value: string;
}

export interface Sender {
  /** All that it has printed. */
  readonly lines: readonly string[];
  send(values: readonly string[]): Promise<void>;
  close(): Promise<void>;
}

export interface Peer {
  readonly name: string;
  readonly protocols: readonly Protocol[];
  producer(servers: string, topic: string): Promise<Sender>;
  member(servers: string, topic: string, groupId: string, protocol: Protocol): Promise<Member>;
}

export class Member {
  readonly process: Subprocess;
  readonly #askToLeave: (process: Subprocess) => void;

  constructor(command: Command, askToLeave = (process: Subprocess): unknown => process.stdin.end()) {
    this.process = new Subprocess(command);
    this.#askToLeave = askToLeave;
  }

  get reads(): Read[] {
    return this.process.lines
      .map((line) => line.split(' '))
      .filter(([word]) => word === 'read')
      .map(([, partition, offset, value]) => ({
        partition: Number(partition),
        offset: Number(offset),
        value: value!,
      }));
  }

  leave(): Promise<void> {
    this.#askToLeave(this.process);
    return endsCleanly(this.process);
  }
}

async function endsCleanly(process: Subprocess): Promise<void> {
  const { exitCode } = await process.end(90_000);
  if (exitCode !== 0) throw process.failure(`ended with code ${exitCode}`);
}

function peer(name: string, protocols: Protocol[], install: () => Promise<Command>): Peer {
  let program: Promise<Command> | undefined;
  const command = async (...args: string[]): Promise<Command> => [
    ...(await (program ??= install())),
    ...args,
  ];
  return {
    name,
    protocols,
    member: async (...args) => new Member(await command('member', ...args)),
    async producer(servers, topic) {
      const process = new Subprocess(await command('produce', servers, topic));
      return {
        lines: process.lines,
        async send(values) {
          process.stdin.write(values.map((value) => `${value}\n`).join(''));
          for (const value of values) await process.line((line) => line === `sent ${value}`);
        },
        close() {
          process.stdin.end();
          return endsCleanly(process);
        },
      };
    },
  };
}

const here = fileURLToPath(new URL('.', import.meta.url));
const ALL: Protocol[] = ['range', 'cooperative', 'consumer'];

const inPython = (script: string) => async (): Promise<Command> => [
  await python(),
  '-uB',
  join(here, script),
];
const inGo = (client: string) => async (): Promise<Command> => [
  await goProgram('go-peers', join(here, 'go')),
  client,
];
const inNode = (script: string, node: () => Promise<string>) => async (): Promise<Command> => {
  await installNodeClients();
  return [await node(), join(here, script)];
};

export const java = peer('Java', ALL, () => javaProgram(new URL('JavaApp.java', import.meta.url)));
export const librdkafka = peer('librdkafka', ALL, inPython('librdkafka_app.py'));
export const kafkaJs = peer(
  'KafkaJS',
  ['range'],
  inNode('kafkajs-app.js', async () => process.execPath),
);

/** It holds back its input until that ends, and reads none as a consumer. */
const kcat: Peer = {
  name: 'kcat',
  protocols: ['range', 'cooperative'],
  async producer(servers, topic) {
    await installKcat();
    return {
      lines: [],
      async send(values) {
        const input = values.map((value) => `${value}:${value}\n`).join('');
        await output(['kcat', '-b', servers, '-P', '-t', topic, '-K:', '-X', 'enable.idempotence=true'], {
          input,
        });
      },
      close: async () => {},
    };
  },
  async member(servers, topic, groupId, protocol) {
    await installKcat();
    const settings = [
      `partition.assignment.strategy=${protocol === 'range' ? 'range' : 'cooperative-sticky'}`,
      'auto.offset.reset=earliest',
      'heartbeat.interval.ms=300',
      'auto.commit.interval.ms=200',
    ];
    const flags = ['-u', '-f', 'read %p %o %s\\n', ...settings.flatMap((setting) => ['-X', setting])];
    return new Member(['kcat', '-b', servers, ...flags, '-G', groupId, topic], (it) => it.signal('SIGTERM'));
  },
};

export const PEERS: readonly Peer[] = [
  java,
  librdkafka,
  kcat,
  kafkaJs,
  peer('platformatic', ['range', 'consumer'], inNode('platformatic-app.js', newestNode)),
  peer('franz-go', ALL, inGo('franz')),
  peer('sarama', ['range'], inGo('sarama')),
  peer('kafka-python', ['range'], inPython('kafka_python_app.py')),
  peer('aiokafka', ['range'], inPython('aiokafka_app.py')),
];
