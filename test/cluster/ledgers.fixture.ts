import { Admin, Consumer, Producer } from '@lograft/client/node';
import { expect, onTestFinished } from 'vitest';
import { Cluster, lograft, output, run, type Settings, waitFor } from '../support/index.ts';

const WRITERS = 4;

export function quorums(ensembleSize: number, writeQuorum: number, ackQuorum: number): Settings {
  return {
    'ledger.ensemble.size': ensembleSize,
    'ledger.write.quorum': writeQuorum,
    'ledger.ack.quorum': ackQuorum,
  };
}

export function adminOf({ bootstrapServers }: Cluster): Admin {
  const admin = new Admin({ bootstrapServers });
  onTestFinished(() => admin.close());
  return admin;
}

export function producerOf({ bootstrapServers }: Cluster): Producer {
  const producer = new Producer({ bootstrapServers });
  onTestFinished(() => producer.close({ discard: true }));
  return producer;
}

/** Runs `lograft`, given its words apart by spaces. */
export function commandsOf({ bootstrapServers }: Cluster) {
  const command = (line: string) => lograft(...line.split(' '), '--bootstrap-server', bootstrapServers);
  return {
    text: (line: string) => output(command(line)),
    json: async (line: string) => JSON.parse(await output(command(`${line} --json`))),
    outcome: (line: string) => run(command(line)),
  };
}

/** Three nodes with every role, and a fourth that is only a bookie and is not yet started. */
export async function startThreeOfFour(settings: Settings = {}): Promise<Cluster> {
  const cluster = await Cluster.create({
    nodes: [{}, {}, {}, { roles: ['bookie'] }],
    storage: 'ledger',
    settings,
  });
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.error(cluster.logTails());
    await cluster.destroy();
  });
  await Promise.all(cluster.brokers.map((node) => node.start()));
  return cluster;
}

export async function valuesOf(
  { bootstrapServers }: Cluster,
  topic: string,
  count: number,
): Promise<string[]> {
  const values: string[] = [];
  const consumer = new Consumer({ bootstrapServers, topics: [topic], autoOffsetReset: 'earliest' });
  for await (const { value } of consumer) if (values.push(String(value)) === count) break;
  return values;
}

/** Several producers that write to a topic of one partition, each as fast as it is answered. */
export class Writers {
  /** By offset. */
  readonly #acknowledged: string[] = [];
  readonly #failures: unknown[] = [];
  readonly #loops: Promise<unknown>;
  #count = 0;
  #isStopped = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly topic: string,
  ) {
    onTestFinished(() => void (this.#isStopped = true));
    this.#loops = Promise.all(
      Array.from({ length: WRITERS }, (_, index) =>
        this.#write(index).catch((error) => this.#failures.push(error)),
      ),
    );
  }

  /** Waits for many more acknowledgements than could have been on their way. */
  async progress(): Promise<void> {
    const target = this.#count + 50 * WRITERS;
    await waitFor('writes to go on', () => this.#count >= target || this.#failures.length > 0);
    expect(this.#failures).toEqual([]);
  }

  /** Stops, and demands that the topic hold exactly what was acknowledged, each at its offset. */
  async finish(): Promise<void> {
    this.#isStopped = true;
    await this.#loops;
    expect(this.#failures).toEqual([]);
    expect(this.#acknowledged).toHaveLength(this.#count);
    await this.expectNothingLost();
  }

  async expectNothingLost(): Promise<void> {
    const values = await valuesOf(this.cluster, this.topic, this.#count);
    expect(values.findIndex((value, offset) => value !== this.#acknowledged[offset])).toBe(-1);
  }

  async #write(writer: number): Promise<void> {
    const producer = producerOf(this.cluster);
    for (let number = 0; !this.#isStopped; number++) {
      const value = `${writer} ${number}`.padEnd(200);
      const { offset } = await producer.send({ topic: this.topic, value });
      this.#acknowledged[offset] = value;
      this.#count++;
    }
  }
}
