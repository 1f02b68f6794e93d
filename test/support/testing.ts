import { createRequire } from 'node:module';
import type * as client from '@lograft/client/node';
import type * as testing from '@lograft/testing';
import type { TestContext } from 'vitest';

// From dist/, since the clusters' thread runs a built script.
const built = createRequire(import.meta.url);
export const { startCluster }: typeof testing = built('lograft/testing');
const { Admin, Consumer, Producer }: typeof client = built('lograft/client');

/** A cluster in this process, and clients of it. All end with the test, the clients first. */
export async function inProcess({ onTestFinished }: TestContext, options: testing.ClusterOptions = {}) {
  const cluster = await startCluster({ timeoutMs: 60_000, ...options });
  onTestFinished(() => cluster.stop());
  const { bootstrapServers } = cluster;
  return {
    cluster,
    newProducer: (own: Partial<client.ProducerOptions> = {}) => {
      const producer = new Producer({ bootstrapServers, ...own });
      onTestFinished(() => producer.close({ discard: true }));
      return producer;
    },
    newConsumer: (own: Partial<client.ConsumerOptions>) => {
      const consumer = new Consumer({ bootstrapServers, autoOffsetReset: 'earliest', ...own });
      onTestFinished(() => consumer.close());
      return consumer;
    },
    newAdmin: (own: Partial<client.ClientOptions> = {}) => {
      const admin = new Admin({ bootstrapServers, ...own });
      onTestFinished(() => admin.close());
      return admin;
    },
    valuesOf: async (topic: string, read?: testing.ReadOptions) =>
      (await cluster.records(topic, read)).map(({ value }) => value && String(value)),
  };
}
