import { Kafka, logLevel, Partitioners } from 'kafkajs';

const connect = (broker) => new Kafka({ brokers: [broker], logLevel: logLevel.ERROR });

export async function openProducer(broker, topic) {
  const options = { idempotent: true, createPartitioner: Partitioners.DefaultPartitioner };
  const producer = connect(broker).producer(options);
  await producer.connect();
  return {
    record: (key, value) => ({ key, value }),
    send: (messages) => producer.send({ topic, acks: -1, messages }),
    close: () => producer.disconnect(),
  };
}

export async function consume(broker, topic, groupId, onRecord, onError) {
  // The wait only matters at the end of the topic, where it holds up the disconnection.
  const consumer = connect(broker).consumer({ groupId, maxWaitTimeInMs: 100 });
  consumer.on(consumer.events.CRASH, ({ payload }) => onError(payload.error));
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({
    eachBatch: async ({ batch }) => {
      for (const { key, value } of batch.messages) onRecord(key, value);
    },
  });
  return () => consumer.disconnect();
}
