// One client in a process of its own. Each line of input is a task, and is answered by one line of output.
// The work is the same for every client: only the adapter, named by the argument, differs.
import { createCipheriv } from 'node:crypto';
import { createInterface } from 'node:readline';

const VALUE_COUNT = 1024;
const RUN_UP_MS = 200;

const client = await import(`./${process.argv[2]}.js`);

/** Record number n has the key n and the value n modulo VALUE_COUNT. They are random, and the same everywhere. */
function valuesOf(sizeBytes) {
  const stream = createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16));
  return Array.from({ length: VALUE_COUNT }, () => stream.update(Buffer.alloc(sizeBytes)));
}

function startClock() {
  const startMs = performance.now();
  const startCpu = process.cpuUsage();
  return (count) => {
    const { user, system } = process.cpuUsage(startCpu);
    return { count, seconds: (performance.now() - startMs) / 1000, cpuSeconds: (user + system) / 1e6 };
  };
}

/** `callers` loops each await a list of `listLength` records at a time. The first record is not timed. */
async function produce({ broker, topic, valueBytes, callers, listLength, seconds, maxCount }) {
  const values = valuesOf(valueBytes);
  const producer = await client.openProducer(broker, topic);
  let count = 0;
  const next = () => producer.record(String(count), values[count++ % VALUE_COUNT]);
  await producer.send([next()]);

  const stopClock = startClock();
  const endMs = performance.now() + 1000 * seconds;
  const call = async () => {
    while (count < maxCount && performance.now() < endMs) {
      const records = [];
      while (records.length < listLength) records.push(next());
      await producer.send(records);
    }
  };
  await Promise.all(Array.from({ length: callers }, call));
  const result = stopClock(count - 1);
  await producer.close();
  return result;
}

/**
 * No record may come twice, or changed. The clock starts after a run-up, so that neither joining the group nor
 * what was fetched before the first record counts, and stops when all have come or the time is up.
 */
async function consume({ broker, topic, groupId, valueBytes, seconds, storedCount, checksAll }) {
  const values = valuesOf(valueBytes);
  const seen = new Uint8Array(storedCount);
  const { promise, resolve, reject } = Promise.withResolvers();
  let count = 0;
  let runUpEndMs;
  let timed;
  const checkTime = () => {
    const nowMs = performance.now();
    runUpEndMs ??= nowMs + RUN_UP_MS;
    if (timed !== undefined && nowMs > timed.endMs && !checksAll) finish();
    if (timed === undefined && (nowMs > runUpEndMs || count > storedCount / 10)) {
      timed = { fromCount: count, endMs: nowMs + 1000 * seconds, stopClock: startClock() };
    }
  };
  const finish = () => resolve(timed?.stopClock(count - timed.fromCount) ?? null);
  const onRecord = (key, value) => {
    let number = 0;
    for (let at = 0; at < key.length; at++) number = 10 * number + key[at] - 0x30;
    const expected = values[number % VALUE_COUNT];
    const last = valueBytes - 1;
    const isRight = checksAll
      ? expected.equals(value)
      : value.length === valueBytes && value[0] === expected[0] && value[last] === expected[last];
    if (!isRight || seen[number] !== 0)
      reject(new Error(`Record ${number} of ${topic} is wrong or repeated.`));
    seen[number] = 1;
    if (++count === storedCount) finish();
    else if (count % 256 === 0) checkTime();
  };
  const stop = await client.consume(broker, topic, groupId, onRecord, reject);
  const result = await promise;
  await stop();
  return result;
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, kind, ...task } = JSON.parse(line);
  const result = await (kind === 'produce' ? produce(task) : consume(task));
  console.log(`${id} ${JSON.stringify(result)}`);
}
