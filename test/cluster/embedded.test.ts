import { rm, writeFile } from 'node:fs/promises';
import { Producer } from '@lograft/client/node';
import { startNode } from '@lograft/node/public';
import { expect, onTestFinished, test } from 'vitest';
import { Cluster, waitFor } from '../support/index.ts';

/** The nodes' settings files, with nothing started. */
async function planned(nodeCount) {
  const cluster = await Cluster.create({ nodes: nodeCount });
  onTestFinished(() => cluster.destroy());
  return cluster.node(1);
}

async function offsetOfNext({ bootstrapServers }) {
  const producer = new Producer({ bootstrapServers });
  return (await producer.send({ topic: 't', value: 'v' }).finally(() => producer.close())).offset;
}

test('a node serves at once, is alone in its directory, and starts again with its records', async () => {
  const { settingsFile, address } = await planned(1);
  const first = await startNode({ settingsFile });
  expect(first.bootstrapServers).toEqual([address]);
  expect(await offsetOfNext(first)).toBe(0);
  await expect(startNode({ settingsFile })).rejects.toThrow('in use');
  await Promise.all([first.stop(), first.stop(), first.stopped]);

  const stopping = new AbortController();
  const second = await startNode({ settingsFile, signal: stopping.signal });
  expect(await offsetOfNext(second)).toBe(1);
  stopping.abort();
  await second.stopped;
});

test('a signal ends the wait for a quorum, and frees the ports and the directory', async () => {
  const { settingsFile } = await planned(3);
  for (const reason of [new Error('once'), new Error('again')]) {
    const stopping = new AbortController();
    const ignore = () => {};
    // It logs this setting when it has begun to listen.
    const settings = { 'num.io.threads': 1 };
    const info = () => setImmediate(() => stopping.abort(reason));
    const logger = { debug: ignore, info, warn: ignore, error: ignore };
    await expect(startNode({ settingsFile, settings, logger, signal: stopping.signal })).rejects.toBe(reason);
  }
});

test('a failure that nobody awaits is logged, and ends the node and not the program', async () => {
  const { settingsFile, dataDirectory } = await planned(1);
  const errors: string[] = [];
  const ignore = () => {};
  const logger = { debug: ignore, info: ignore, warn: ignore, error: (_, message) => errors.push(message) };
  const settings = { 'replica.high.watermark.checkpoint.interval.ms': 10 };
  const node = await startNode({ settingsFile, settings, logger });
  await rm(dataDirectory, { recursive: true, maxRetries: 5 });
  await writeFile(dataDirectory, 'no longer a directory');
  const producer = new Producer({ bootstrapServers: node.bootstrapServers });
  onTestFinished(() => producer.close({ discard: true }));
  producer.send({ topic: 't', value: 'v' }).catch(ignore);

  await waitFor('the failure', () => errors.some((message) => message.startsWith('The node has failed')));
  await expect(node.stopped).rejects.toThrow(dataDirectory);
  await rm(dataDirectory);
  await (await startNode({ settingsFile })).stop();
});
