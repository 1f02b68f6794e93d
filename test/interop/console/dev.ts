import { Admin, Consumer, type ConsumerOptions, Producer, type ProducerOptions } from '@lograft/client/node';
import { onTestFinished } from 'vitest';
import { lograft, Subprocess, temporaryDirectory } from '../../support/index.ts';

/** A new `lograft dev` with its data on disk, and clients of it. All end with the test, the clients first. */
export async function startDev(...flags: string[]) {
  const dev = new Subprocess(lograft('dev', '--port', '0', '--json', ...flags), {
    cwd: temporaryDirectory(),
  });
  onTestFinished(async () => {
    dev.signal('SIGKILL');
    await dev.ended;
  });
  const { bootstrapServers, httpUrl } = JSON.parse(await dev.line((line) => line.includes('"httpUrl"')));
  const admin = new Admin({ bootstrapServers });
  onTestFinished(() => admin.close());
  return {
    url: httpUrl as string,
    admin,
    newProducer: (options: Partial<ProducerOptions> = {}) => {
      const producer = new Producer({ bootstrapServers, ...options });
      onTestFinished(() => producer.close({ discard: true }));
      return producer;
    },
    newConsumer: (options: Partial<ConsumerOptions>) => {
      const consumer = new Consumer({ bootstrapServers, autoOffsetReset: 'earliest', ...options });
      onTestFinished(() => consumer.close());
      return consumer;
    },
  };
}

/** Order 4700 and those after it, as JSON, a second apart from `firstTimestamp` on. */
export function orders(topic: string, length: number, firstTimestamp = Date.now() - length * 1000) {
  return Array.from({ length }, (_, index) => ({
    topic,
    key: `order-${4700 + index}`,
    value: JSON.stringify({
      id: 4700 + index,
      state: index % 3 ? 'paid' : 'placed',
      cents: 995 + index * 37,
    }),
    timestamp: firstTimestamp + index * 1000,
  }));
}
