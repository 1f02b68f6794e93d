// An everyday application, written once with each of other people's clients. The programs take the same commands,
// and end cleanly when their input does:
//   produce SERVERS TOPIC                 sends each line as a key and a value, and prints `sent VALUE` once it is stored
//   member SERVERS TOPIC GROUP PROTOCOL   consumes from the earliest offset, commits by itself, and prints
//                                         `read PARTITION OFFSET VALUE`
// They change no setting but to heartbeat, commit and retry sooner than by default. $ACCESS tells them how to get into
// a secured listener.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { clientSettings, propertiesText } from '../../support/access.ts';
import {
  type Access,
  type Command,
  goProgram,
  javaProgram,
  output,
  Subprocess,
} from '../../support/index.ts';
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
  kill(): void;
}

export interface Peer {
  readonly name: string;
  readonly protocols: readonly Protocol[];
  producer(servers: string, topic: string, access?: Access): Promise<Sender>;
  member(
    servers: string,
    topic: string,
    groupId: string,
    protocol: Protocol,
    access?: Access,
  ): Promise<Member>;
}

export class Member {
  readonly process: Subprocess;
  readonly #askToLeave: (process: Subprocess) => void;

  constructor(process: Subprocess, askToLeave = (it: Subprocess): unknown => it.stdin.end()) {
    this.process = process;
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

function librdkafkaSettings({
  protocol,
  truststoreFile,
  keystoreFile,
  login,
}: Access): Record<string, string> {
  return {
    'security.protocol': protocol,
    ...(truststoreFile && { 'ssl.ca.location': truststoreFile }),
    ...(keystoreFile && { 'ssl.key.location': keystoreFile, 'ssl.certificate.location': keystoreFile }),
    ...(login && {
      'sasl.mechanism': login.mechanism,
      'sasl.username': login.username,
      'sasl.password': login.password,
    }),
  };
}

function peer(
  name: string,
  protocols: Protocol[],
  install: () => Promise<Command>,
  spell: (access: Access) => string = JSON.stringify,
): Peer {
  let program: Promise<Command> | undefined;
  const start = async (access: Access | undefined, ...args: string[]): Promise<Subprocess> =>
    new Subprocess([...(await (program ??= install())), ...args], {
      env: access && { ACCESS: spell(access) },
    });
  return {
    name,
    protocols,
    member: async (servers, topic, groupId, protocol, access) =>
      new Member(await start(access, 'member', servers, topic, groupId, protocol)),
    async producer(servers, topic, access) {
      const process = await start(access, 'produce', servers, topic);
      return {
        lines: process.lines,
        kill: () => process.signal('SIGKILL'),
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

export const java = peer(
  'Java',
  ALL,
  () => javaProgram(new URL('JavaApp.java', import.meta.url)),
  (access) => propertiesText(clientSettings(access)),
);
export const librdkafka = peer('librdkafka', ALL, inPython('librdkafka_app.py'), (access) =>
  JSON.stringify(librdkafkaSettings(access)),
);
export const kafkaJs = peer(
  'KafkaJS',
  ['range'],
  inNode('kafkajs-app.js', async () => process.execPath),
);

export const franzGo = peer('franz-go', ALL, inGo('franz'));
/** It logs in the old way: after a SaslHandshake v0, by tokens with no request around them. */
export const saramaV0 = peer('sarama with handshake v0', ['range'], inGo('sarama-v0'));
export const ourClient = peer('our client', ['range'], async () => [
  process.execPath,
  join(here, 'lograft-app.js'),
]);

function kcatCommand(servers: string, access: Access | undefined, settings: readonly string[]): Command {
  const secured = Object.entries(access ? librdkafkaSettings(access) : {}).map((entry) => entry.join('='));
  return ['kcat', '-b', servers, ...[...settings, ...secured].flatMap((setting) => ['-X', setting])];
}

/** It holds back its input until that ends, and reads none as a consumer. */
const kcat: Peer = {
  name: 'kcat',
  protocols: ['range', 'cooperative'],
  async producer(servers, topic, access) {
    await installKcat();
    return {
      lines: [],
      async send(values) {
        const input = values.map((value) => `${value}:${value}\n`).join('');
        const command = kcatCommand(servers, access, ['enable.idempotence=true']);
        await output([...command, '-P', '-t', topic, '-K:'], { input });
      },
      close: async () => {},
      kill() {},
    };
  },
  async member(servers, topic, groupId, protocol, access) {
    await installKcat();
    const settings = [
      `partition.assignment.strategy=${protocol === 'range' ? 'range' : 'cooperative-sticky'}`,
      'auto.offset.reset=earliest',
      'heartbeat.interval.ms=300',
      'auto.commit.interval.ms=200',
    ];
    const flags = ['-u', '-f', 'read %p %o %s\\n', '-G', groupId, topic];
    const process = new Subprocess([...kcatCommand(servers, access, settings), ...flags]);
    return new Member(process, (it) => it.signal('SIGTERM'));
  },
};

export const PEERS: readonly Peer[] = [
  java,
  librdkafka,
  kcat,
  kafkaJs,
  peer('platformatic', ['range', 'consumer'], inNode('platformatic-app.js', newestNode)),
  franzGo,
  peer('sarama', ['range'], inGo('sarama')),
  peer('kafka-python', ['range'], inPython('kafka_python_app.py')),
  peer('aiokafka', ['range'], inPython('aiokafka_app.py')),
];
