import { KafkaJS } from '@confluentinc/kafka-javascript';

const connect = (broker) => new KafkaJS.Kafka({ 'bootstrap.servers': broker, log_level: 3 });

export async function openProducer(broker, topic) {
  const producer = connect(broker).producer({ 'enable.idempotence': true, acks: -1 });
  await producer.connect();
  return {
    record: (key, value) => ({ key, value }),
    send: (messages) => producer.send({ topic, messages }),
    close: () => producer.disconnect(),
  };
}

export async function consume(broker, topic, groupId, onRecord) {
  const consumer = connect(broker).consumer({
    'group.id': groupId,
    'auto.offset.reset': 'earliest',
    // Its defaults hand over 32 records at a time, and rest for a second whenever its queue is full.
    'js.consumer.max.batch.size': 1000,
    'fetch.queue.backoff.ms': 10,
    // By default it gathers 1.5 s of the handler's work before it hands any over: here, most of the topic.
    'js.consumer.max.cache.size.per.worker.ms': 1,
  });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic] });
  await consumer.run({
    eachBatch: async ({ batch }) => {
      for (const { key, value } of batch.messages) onRecord(key, value);
    },
  });
  return () => consumer.disconnect();
}
