import { setTimeout as sleep } from 'node:timers/promises';
import { Producer } from '@lograft/client/node';
import { ApiVersions, CreateTopics } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { connect } from '../../cluster/requests.fixture.ts';
import { newTopic } from '../../support/admin.ts';
import { output } from '../../support/index.ts';
import { nodesWithHttp, Scrape, scrape } from '../../support/metrics.ts';
import { ask } from '../../support/raw-connection.ts';
import { useCluster } from '../../support/use-cluster.ts';
import { commitOffset } from './commit.ts';

const PARTITION_COUNT = 10_000;
const SCRAPE_COUNT = 10;
/** In a process of its own, so that reading the reply delays none of this one's requests. */
const SCRAPER = `for (let round = 0; round < ${SCRAPE_COUNT}; round++) {
  const startMs = performance.now();
  const { byteLength } = await (await fetch(process.argv[1])).arrayBuffer();
  console.log(Math.round(performance.now() - startMs), 'ms for', byteLength, 'bytes');
}`;

export async function manyPartitionCases(): Promise<void> {
  const { nodes, urlOf } = await nodesWithHttp(1);
  const cluster = await useCluster({ nodes });
  const node = cluster.node(1);

  test('a scrape of 10,000 lagging partitions is whole, and requests are answered meanwhile', async () => {
    const topic = 'wide';
    await ask(node, CreateTopics, 7, {
      topics: [newTopic(topic, { partitions: PARTITION_COUNT })],
      timeoutMs: 60_000,
    });
    const producer = new Producer({ bootstrapServers: node.address });
    await producer.sendMany(
      Array.from({ length: PARTITION_COUNT }, (_, partition) => ({ topic, partition, value: 'v' })),
    );
    await producer.close();
    await commitOffset(cluster, 'g', topic, 0, PARTITION_COUNT);

    // One scrape reads only so many first records, and the next goes on from there.
    let seen = new Scrape('');
    await expect
      .poll(async () => (seen = await scrape(urlOf(1))).sum('lograft_group_lag_unknown_partitions'), {
        timeout: 120_000,
      })
      .toBe(0);
    expect(seen.sum('lograft_group_lag_records')).toBe(PARTITION_COUNT);
    expect(seen.values('lograft_partition_high_watermark', { topic })).toEqual(
      Array(PARTITION_COUNT).fill(1),
    );

    const connection = await connect(node.port);
    async function waitsDuring(work: Promise<unknown>): Promise<string> {
      const state = { isDone: false };
      const working = work.finally(() => (state.isDone = true));
      const waitsMs: number[] = [];
      while (!state.isDone) {
        const startMs = performance.now();
        expect((await connection.call(ApiVersions, 0, {})).errorCode).toBe(0);
        waitsMs.push(performance.now() - startMs);
        await sleep(1);
      }
      await working;
      waitsMs.sort((a, b) => a - b);
      const at = (share: number) => waitsMs[Math.floor(share * (waitsMs.length - 1))]?.toFixed(1);
      return `${waitsMs.length} requests waited ${at(0.5)} ms at the median, ${at(0.99)} at p99 and ${at(1)} at most`;
    }
    console.log(`Idle: ${await waitsDuring(sleep(3000))}`);
    const scraping = output([process.execPath, '--input-type=module', '-e', SCRAPER, `${urlOf(1)}/metrics`]);
    console.log(`Scraped: ${await waitsDuring(scraping)}\n${await scraping}`);
  });
}
