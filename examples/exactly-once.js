// Consumes orders and produces invoices, each exactly once, although one attempt fails half-way.
import { Admin, Consumer, Producer, serializers } from 'lograft/client';

const bootstrapServers = 'localhost:9092';
const json = serializers.json();
const [orders, invoices] = [`orders-${Date.now()}`, `invoices-${Date.now()}`];
const reading = {
  bootstrapServers,
  autoOffsetReset: 'earliest',
  isolationLevel: 'read_committed',
  valueDeserializer: json,
};

const shop = new Producer({ bootstrapServers, valueSerializer: json });
await shop.sendMany([2, 3, 5].map((count, index) => ({ topic: orders, value: { id: 4711 + index, count } })));
await shop.close();

class Hiccup extends Error {}
let lookupCount = 0;
function unitPriceCents() {
  if (++lookupCount === 2) throw new Hiccup('the price list did not answer');
  return 250;
}

const producer = new Producer({ bootstrapServers, transactionalId: 'invoicing-1', valueSerializer: json });
// Aborts whatever the last run left open, which the consumer would otherwise wait for.
await producer.ready();

const stopping = new AbortController();
const consumer = new Consumer({
  ...reading,
  groupId: 'invoicing',
  topics: [orders],
  autoCommit: false,
  signal: stopping.signal,
});
for await (const batch of consumer.batches()) {
  try {
    await producer.transaction(
      async (tx) => {
        for (const { value: order } of batch.records) {
          await tx.send({ topic: invoices, value: { id: order.id, cents: order.count * unitPriceCents() } });
        }
      },
      { consumer, consumed: batch },
    );
    if (batch.nextOffset >= batch.highWatermark) stopping.abort();
  } catch (error) {
    if (!(error instanceof Hiccup || error.isRetriable)) throw error;
    console.log(`Aborted, so the orders come again: ${error.message}`);
  }
}
await producer.close();

for await (const batch of new Consumer({ ...reading, topics: [invoices] }).batches({ includeEmpty: true })) {
  for (const { value } of batch.records) console.log(`Order ${value.id} costs ${value.cents} cents`);
  if (batch.nextOffset >= batch.highWatermark) break;
}

const admin = new Admin({ bootstrapServers });
for (const topic of [orders, invoices]) await admin.deleteTopic(topic);
await admin.close();
