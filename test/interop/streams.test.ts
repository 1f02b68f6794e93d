import { setTimeout as sleep } from 'node:timers/promises';
import { Producer } from '@lograft/client/node';
import { expect, onTestFinished, test } from 'vitest';
import { createTopic } from '../support/admin.ts';
import {
  Cluster,
  javaProgram,
  kafkaTool,
  STORAGE_MODES,
  Subprocess,
  temporaryDirectory,
  waitFor,
} from '../support/index.ts';
import { waitForEnds } from '../support/transactions.ts';

const PARTITIONS = [0, 1, 2];
const WORDS = Array.from({ length: 20 }, (_, index) => `word${index}`);
const FEED_INTERVAL_MS = 50;

/** Writes sentences, and knows how often it has used each word. */
class Author {
  readonly totals = new Map<string, number>();
  #isWriting = true;
  readonly #written: Promise<void>;

  constructor(private readonly producer: Producer) {
    this.#written = this.#write();
  }

  async stop(): Promise<void> {
    this.#isWriting = false;
    await this.#written;
  }

  /** The last sentence of each partition has words of its own, so when those are counted, everything is. */
  async finish(): Promise<string[]> {
    await this.stop();
    const lastWords = WORDS.map((word) => `last-${word}`);
    await this.#send(lastWords);
    return lastWords.map((word) => `${word}=${PARTITIONS.length}`);
  }

  async #write(): Promise<void> {
    for (let round = 0; ; round++) {
      if (!this.#isWriting) return;
      await this.#send([round, 3 * round + 1, round * round].map((index) => WORDS[index % WORDS.length]!));
      await sleep(FEED_INTERVAL_MS);
    }
  }

  async #send(words: string[]): Promise<void> {
    await this.producer.sendMany(
      PARTITIONS.map((partition) => ({ topic: 'sentences', partition, value: words.join(' ') })),
    );
    for (const word of words) this.totals.set(word, (this.totals.get(word) ?? 0) + PARTITIONS.length);
  }
}

test.runIf(process.env.LOGRAFT_TEST_FULL).for(STORAGE_MODES)(
  'Kafka Streams counts exactly on %s topics, while brokers and the application are killed',
  async (storage) => {
    const settings = { 'group.initial.rebalance.delay.ms': 0 };
    const cluster = await Cluster.start({ nodes: 3, storage, settings });
    const { bootstrapServers } = cluster;
    const producer = new Producer({ bootstrapServers });
    await createTopic(cluster, 'sentences', { partitions: PARTITIONS.length });
    await createTopic(cluster, 'counts', { partitions: 1 });

    const source = new URL('streams/WordCount.java', import.meta.url);
    const command = await javaProgram(source, bootstrapServers, temporaryDirectory());
    let application = new Subprocess(command);
    const flags = '--topic counts --partition 0 --offset earliest --isolation-level read_committed'.split(
      ' ',
    );
    const reader = new Subprocess(
      await kafkaTool('consumer.ConsoleConsumer', '--bootstrap-server', bootstrapServers, ...flags),
    );
    const author = new Author(producer);
    onTestFinished(async ({ task }) => {
      if (task.result?.state === 'fail')
        console.error(application.failure('ran').message, cluster.logTails());
      for (const each of [application, reader]) each.signal('SIGKILL');
      await author.stop();
      await producer.close();
      await cluster.destroy();
    });

    const counts = () => reader.lines.filter((line) => /^[\w-]+=\d+$/.test(line));
    /** Waits for the count of a word that is yet to be written. */
    async function progress() {
      const next = `word0=${(author.totals.get('word0') ?? 0) + 1}`;
      await reader.line((line) => line === next);
    }

    await progress();
    for (const broker of cluster.brokers) {
      await broker.kill();
      await broker.start();
      await progress();

      application.stdin.write('hang\n');
      await application.line((line) => line === 'stuck');
      await waitForEnds(cluster, 'counts', (ends) => ends.lastStableOffset < ends.highWatermark);
      application.signal('SIGKILL');
      await application.ended;
      application = new Subprocess(command);
      await progress();
    }
    await cluster.killAll();
    await cluster.startAll();
    await progress();

    const lastCounts = await author.finish();
    await waitFor('the last counts', () => lastCounts.every((count) => reader.lines.includes(count)));
    for (const [word, total] of author.totals) {
      const everyCount = Array.from({ length: total }, (_, index) => `${word}=${index + 1}`);
      expect(counts().filter((count) => count.startsWith(`${word}=`))).toEqual(everyCount);
    }
  },
);
