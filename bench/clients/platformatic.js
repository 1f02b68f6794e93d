import { Consumer, ProduceAcks, Producer, stringSerializer } from '@platformatic/kafka';

export async function openProducer(broker, topic) {
  const producer = new Producer({
    clientId: 'bench',
    bootstrapBrokers: [broker],
    idempotent: true,
    acks: ProduceAcks.ALL,
    serializers: { key: stringSerializer },
  });
  return {
    record: (key, value) => ({ topic, key, value }),
    send: (messages) => producer.send({ messages }),
    close: () => producer.close(),
  };
}

export async function consume(broker, topic, groupId, onRecord, onError) {
  // By default it commits after every fetch. The others do so at an interval, so it may too.
  const options = {
    clientId: 'bench',
    bootstrapBrokers: [broker],
    groupId,
    maxWaitTime: 100,
    autocommit: 5000,
  };
  const consumer = new Consumer(options);
  const stream = await consumer.consume({ topics: [topic], mode: 'earliest' });
  stream.on('data', ({ key, value }) => onRecord(key, value)).on('error', onError);
  return () => consumer.close(true);
}
