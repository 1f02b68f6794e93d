import { readdirSync } from 'node:fs';
import * as protocol from '@lograft/protocol';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Probe, type Script, versionsOf } from '../differential/harness.ts';
import { Cluster } from '../support/index.ts';
import { ask } from '../support/raw-connection.ts';

/** What is set on both: short waits, and the values where the two have different defaults. */
const settings = {
  'group.consumer.assignment.interval.ms': 0,
  'group.initial.rebalance.delay.ms': 0,
  'group.min.session.timeout.ms': 100,
  'offsets.topic.num.partitions': 3,
  'offsets.topic.replication.factor': 1,
  'transaction.abort.timed.out.transaction.cleanup.interval.ms': 100,
  'transaction.state.log.min.isr': 1,
  'transaction.state.log.num.partitions': 3,
  'transaction.state.log.replication.factor': 1,
};
const covered = new Set<string>();
let servedKeys: number[] = [];

for (const [directory, security] of [
  ['scripts', undefined],
  ['secured', {}],
] as const) {
  const url = new URL(`../differential/${directory}/`, import.meta.url);
  const files = await Promise.all(
    readdirSync(url).map(async (file) => {
      const { scripts } = (await import(new URL(file, url).href)) as { scripts: Record<string, Script> };
      return { file, scripts };
    }),
  );
  describe(`${directory}/`, () => {
    let kafka: Cluster;
    let lograft: Cluster;
    beforeAll(async () => {
      // Kafka otherwise answers a heartbeat before the assignment that it calls for is ready.
      const theirs = { ...settings, 'group.consumer.assignor.offload.enable': false };
      kafka = await Cluster.create({ product: 'kafka', nodes: 1, founders: 1, security, settings: theirs });
      lograft = await Cluster.create({ nodes: 1, security, settings });
      await Promise.all([kafka.startAll(), lograft.startAll()]);
      servedKeys = (await ask(lograft.node(1), protocol.ApiVersions, 0, {})).apiKeys.map(
        ({ apiKey }) => apiKey,
      );
    });
    afterAll(() => Promise.all([kafka.destroy(), lograft.destroy()]));

    describe.for(files)('$file', ({ scripts }) => {
      test.for(Object.entries(scripts))('%s', async ([title, script]) => {
        const [theirs, ours] = [new Probe(kafka, title), new Probe(lograft, title)];
        for (const probe of [theirs, ours]) await script(probe).finally(() => probe.close());
        expect(theirs.transcript).not.toEqual([]);
        for (const [index, entry] of theirs.transcript.entries()) {
          expect.soft(ours.transcript[index], `${entry.step}: Kafka's is the expected`).toEqual(entry);
        }
        expect(ours.transcript).toHaveLength(theirs.transcript.length);
        for (const label of ours.covered) covered.add(label);
      });
    });
  });
}

test('the scripts cover every served version of every API of Kafka', () => {
  expect(servedKeys).not.toEqual([]);
  const tables = Object.values<unknown>(protocol) as protocol.Api[];
  const served = servedKeys
    .filter((apiKey) => apiKey < protocol.FIRST_OWN_KEY)
    .map((apiKey) => tables.find(({ key }) => key === apiKey)!)
    .flatMap((api) => versionsOf(api).map((version) => `${api.name} v${version}`));
  expect(served.filter((label) => !covered.has(label))).toEqual([]);
});
