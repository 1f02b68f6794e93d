// Rounds of start, produce, fail over, consume and stop. Prints a line of JSON for each sample, and throws on any failure.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { Kafka, logLevel } from 'kafkajs';
import { takeSample } from './sample.js';

const { startCluster } = createRequire(new URL('../../../package.json', import.meta.url))('lograft/testing');

const PARTITIONS = 3;
const SENDS = 20;
const FAULTS = ['kill', 'cutPower', 'stop'];

async function produce(kafka, values, halfWay) {
  const producer = kafka.producer({ idempotent: true, maxInFlightRequests: 1 });
  await producer.connect();
  const sendAll = async (part) => {
    for (const value of part)
      await producer.send({ topic: 'orders', messages: [{ value, partition: Number(value) % PARTITIONS }] });
  };
  await sendAll(values.slice(0, SENDS / 2));
  await Promise.all([halfWay(), sendAll(values.slice(SENDS / 2))]);
  await producer.disconnect();
}

async function consume(kafka, cluster) {
  const values = [];
  const consumer = kafka.consumer({ groupId: 'billing', maxWaitTimeInMs: 20 });
  await consumer.connect();
  await consumer.subscribe({ topic: 'orders', fromBeginning: true });
  await consumer.run({ eachMessage: async ({ message }) => void values.push(String(message.value)) });
  await cluster.waitForCaughtUpGroup('billing', 'orders');
  await consumer.disconnect();
  return values.sort((a, b) => a - b);
}

async function playRound(round) {
  const settings = { 'log.storage.mode': round % 4 === 0 ? 'ledger' : 'isr' };
  const topics = [{ name: 'orders', partitions: PARTITIONS }];
  const cluster = await startCluster({ brokers: 3, topics, settings });
  const kafka = new Kafka({ brokers: cluster.bootstrapServers, logLevel: logLevel.NOTHING });
  const values = Array.from({ length: SENDS }, (_, index) => `${index}`);
  const leader = cluster.broker(await cluster.leaderOf('orders', 0));
  await produce(kafka, values, async () => {
    await leader[FAULTS[round % FAULTS.length]]();
    assert.notEqual(await cluster.leaderOf('orders', 0), leader.id);
    await leader.restart();
  });
  await cluster.waitForFullIsr('orders');
  assert.deepEqual(await consume(kafka, cluster), values);
  await cluster.stop();
}

const [rounds, sampleEvery] = process.argv.slice(2).map(Number);
for (let round = 1; round <= rounds; round++) {
  await playRound(round).catch((cause) => {
    throw new Error(`Round ${round} failed.`, { cause });
  });
  if ((rounds - round) % sampleEvery === 0) console.log(JSON.stringify({ round, ...(await takeSample()) }));
}
