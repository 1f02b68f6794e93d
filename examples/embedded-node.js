// A broker inside this program, with a client of its own. It needs no `lograft dev`.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startNode } from 'lograft';
import { Consumer, Producer } from 'lograft/client';

const directory = await mkdtemp(join(tmpdir(), 'lograft-example-'));
const node = await startNode({
  settings: {
    'node.id': 1,
    'process.roles': 'broker,controller',
    listeners: 'PLAINTEXT://127.0.0.1:9192,CONTROLLER://127.0.0.1:9193',
    'controller.quorum.voters': '1@127.0.0.1:9193',
    'log.dirs': directory,
  },
});
const { bootstrapServers } = node;

const producer = new Producer({ bootstrapServers });
await producer.send({ topic: 'greetings', value: 'hello from the inside' });
await producer.close();

const consumer = new Consumer({ bootstrapServers, topics: ['greetings'], autoOffsetReset: 'earliest' });
for await (const { value } of consumer) {
  console.log(String(value));
  break;
}

await node.stop();
await rm(directory, { recursive: true });
