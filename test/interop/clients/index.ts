// Other people's clients. Each is driven by a small program that takes the same commands:
//   produce SERVERS TOPIC CODEC           reads a `SentRecord` a line, prints an `Ack` for each
//   consume SERVERS TOPIC,...             prints a `ReadRecord` a line, up to the end of every partition
//   seek SERVERS TOPIC TIMESTAMP,...      prints the offset that each time maps to in partition 0, or -1
//   stream SERVERS TOPIC WINDOW VALUE     produces until stdin ends, idempotently and with acks=all, keeping
//                                         WINDOW records outstanding per partition. Their keys count from 0.
//                                         Prints `ack PARTITION KEY OFFSET` or `failed REASON` for each.
import { fileURLToPath } from 'node:url';
import { type Command, javaProgram, output, Subprocess } from '../../support/index.ts';
import { installNodeClients, python } from './install.ts';

export interface SentRecord {
  partition: number;
  timestamp: number;
  key: string | null;
  value: string | null;
  headers: [name: string, value: string][];
}

interface Ack {
  partition: number;
  offset: number;
  timestamp: number;
}

export interface ReadRecord extends SentRecord {
  topic: string;
  offset: number;
  timestampType: 'CreateTime' | 'LogAppendTime';
}

const pathOf = (name: string) => fileURLToPath(new URL(name, import.meta.url));

class Client {
  readonly name: string;
  readonly #install: () => Promise<Command>;
  #program: Promise<Command> | undefined;

  constructor(name: string, install: () => Promise<Command>) {
    this.name = name;
    this.#install = install;
  }

  async produce(servers: string, topic: string, codec: string, records: SentRecord[]) {
    const input = records.map((record) => JSON.stringify(record)).join('\n');
    const command = await this.#command('produce', servers, topic, codec);
    return jsonLines<Ack>(await output(command, { input }));
  }

  async consume(servers: string, topics: string[]) {
    const command = await this.#command('consume', servers, topics.join(','));
    return byPartition(jsonLines<ReadRecord>(await output(command)));
  }

  async seek(servers: string, topic: string, timestamps: number[]) {
    const command = await this.#command('seek', servers, topic, timestamps.join(','));
    return jsonLines<number>(await output(command));
  }

  async stream(servers: string, topic: string, window: number, value: string) {
    return new Subprocess(await this.#command('stream', servers, topic, String(window), value));
  }

  async #command(...args: string[]): Promise<Command> {
    this.#program ??= this.#install();
    return [...(await this.#program), ...args];
  }
}

export const java = new Client('Java', () => javaProgram(new URL('JavaClient.java', import.meta.url)));

export const librdkafka = new Client('librdkafka', async () => [
  await python(),
  pathOf('librdkafka_client.py'),
]);

export const kafkaJs = new Client('KafkaJS', async () => {
  await installNodeClients();
  return [process.execPath, pathOf('kafkajs-client.js')];
});

export function jsonLines<Line>(text: string): Line[] {
  return text
    .split('\n')
    .filter((line) => line !== '')
    .map((line) => JSON.parse(line));
}

/** Groups by topic and partition, and keeps the order within each: the only order that is promised. */
export function byPartition(records: ReadRecord[]): ReadRecord[] {
  return records.toSorted((a, b) => a.topic.localeCompare(b.topic) || a.partition - b.partition);
}
