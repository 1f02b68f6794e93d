// Copies that are lost, damaged or on a bookie that is leaving, and how the cluster makes up for them.
import { expect, test } from 'vitest';
import type { ClusterNode } from '../cluster-node.ts';
import { type Cluster, scenario } from '../cluster.ts';
import {
  corrupt,
  ledgerStory,
  readAll,
  seal,
  stateOf,
  TOPIC,
  untilRepaired,
  write,
} from './ledger.fixture.ts';

const GRACE_MS = 4000;
const settings = { 'bookie.repair.grace.ms': GRACE_MS, 'bookie.audit.interval.ms': 200 };
const FOUR = { bookies: 4, settings };
/** About a second for each of the long values. */
const SLOW = { bookies: 4, settings: { ...settings, 'bookie.repair.bytes.per.second': 1000 } };
const LONG = Array.from({ length: 8 }, (_, index) => String(index).repeat(1000));

const spareBeside = (cluster: Cluster, ...members: ClusterNode[]) =>
  cluster.bookies.find((bookie) => !members.includes(bookie))!;
const ensembleOf = (cluster: Cluster, ledger) =>
  cluster.ensemble(stateOf(cluster, ledger)!).map(({ id }) => id);

async function writeAndSeal(cluster: Cluster, values: string[]) {
  for (const value of values) await write(cluster, value);
  await seal(cluster);
}

ledgerStory(
  'a bookie that stays down is replaced after the grace period, in an idle open ledger too',
  FOUR,
  async (stage) => {
    const { cluster, x, y, z, ledger } = stage;
    await writeAndSeal(cluster, ['second']);
    await write(cluster, 'third');
    const open = cluster.tail(TOPIC);
    const lost = cluster.ensemble(open).find((bookie) => [x, y, z].includes(bookie))!;
    lost.kill();
    await cluster.advance(GRACE_MS - 1000);
    expect(stateOf(cluster, ledger)!.successions).toEqual([]);
    await cluster.until(
      () => [ledger, open].every((each) => !ensembleOf(cluster, each).includes(lost.id)),
      10_000,
    );
    for (const holder of cluster.ensemble(stateOf(cluster, ledger)!))
      expect(await cluster.entriesOn(holder, ledger)).toEqual([0, 1, 2]);
    expect(await readAll(cluster)).toEqual(['first', 'second', 'third']);
  },
);

ledgerStory(
  'with no spare, a bookie that stays down causes no seals and no decisions',
  { settings },
  async ({ cluster, x }) => {
    await writeAndSeal(cluster, []);
    x.kill();
    await cluster.advance(GRACE_MS);
    const { revision } = cluster.controller!.image!.ledgers;
    await cluster.advance(5 * GRACE_MS);
    expect(cluster.controller!.image!.ledgers.revision).toBe(revision);
  },
);

ledgerStory(
  'a wiped bookie refills itself, at no more than the rate, though it is killed midway',
  { ...SLOW, bookies: 3 },
  async (stage) => {
    const { cluster, x, ledger } = stage;
    await writeAndSeal(cluster, LONG);
    x.wipe();
    await cluster.start(x);
    await cluster.advance(4000);
    expect((await cluster.entriesOn(x, ledger)).length).toSatisfy((count) => count > 2 && count <= 7);
    expect(stateOf(cluster, ledger)!.successions).toMatchObject([{ successor: { bookieId: x.id } }]);
    x.powerCut();
    await cluster.start(x);
    await untilRepaired(stage);
    expect(stateOf(cluster, ledger)!.successions).toEqual([]);
  },
);

ledgerStory('a successor gives way to a member that returns before it has finished', SLOW, async (stage) => {
  const { cluster, x, y, z, ledger } = stage;
  const spare = spareBeside(cluster, x, y, z);
  await writeAndSeal(cluster, LONG);
  x.kill();
  await cluster.until(() => stateOf(cluster, ledger)!.successions.length > 0);
  await cluster.advance(2000);
  expect(await cluster.entriesOn(spare, ledger)).not.toEqual([]);
  await cluster.start(x);
  await cluster.advance(45_000);
  expect(stateOf(cluster, ledger)!.successions).toEqual([]);
  expect(ensembleOf(cluster, ledger)).toEqual([x.id, y.id, z.id]);
  expect(await cluster.entriesOn(spare, ledger)).toEqual([]);
});

ledgerStory('a new controller starts the grace period afresh', FOUR, async ({ cluster, x, ledger }) => {
  await writeAndSeal(cluster, []);
  x.kill();
  await cluster.advance(GRACE_MS - 1000);
  await cluster.restart(cluster.controller!);
  await cluster.advance(GRACE_MS - 1000);
  expect(stateOf(cluster, ledger)).toMatchObject({ successions: [] });
  expect(ensembleOf(cluster, ledger)).toContain(x.id);
  await cluster.until(() => !ensembleOf(cluster, ledger).includes(x.id), 3000);
});

ledgerStory(
  'a bad checksum in an open ledger has it sealed, and the entry copied again',
  { settings: { ...settings, 'bookie.flush.interval.ms': 100, 'bookie.scrub.interval.ms': 500 } },
  async (stage) => {
    const { cluster, x, ledger } = stage;
    await cluster.advance(2000);
    corrupt(stage, x, 'first');
    await cluster.until(() => cluster.logged(/^Copied 1 entries/).length > 0, 10_000);
    expect(stateOf(cluster, ledger)!.sealed).not.toBeNull();
    expect(await cluster.entriesOn(x, ledger)).toEqual([0, 1]);
  },
);

ledgerStory(
  'a bookie that is too full to fetch what it missed gives up its place',
  { settings: { ...settings, 'bookie.repair.grace.ms': 600_000 }, bookies: 4 },
  async (stage) => {
    const { cluster, x, y, z, ledger } = stage;
    const spare = spareBeside(cluster, x, y, z);
    await cluster.stop(spare);
    x.machine.disk.limitSpace(1_000_000);
    await cluster.until(() => cluster.image!.ledgers.bookies.get(x.id)!.isReadOnly);
    await writeAndSeal(cluster, ['second']);
    expect(await cluster.entriesOn(x, ledger)).toEqual([0, 1]);
    await cluster.start(spare);
    await cluster.until(() => ensembleOf(cluster, ledger).includes(spare.id), 10_000);
    expect(await cluster.entriesOn(spare, ledger)).toEqual([0, 1, 2]);
  },
);

ledgerStory(
  'a decommissioned bookie is emptied while writes go on, and can be taken back',
  FOUR,
  async (stage) => {
    const { cluster, x, y } = stage;
    await writeAndSeal(cluster, ['second']);
    await cluster.run(cluster.admin.decommissionBookie(x.id));
    await expect(cluster.run(cluster.admin.decommissionBookie(y.id))).rejects.toThrow(/ensemble of 3/);
    await write(cluster, 'third');
    await untilRepaired(stage);
    x.kill();
    y.kill();
    expect(await readAll(cluster)).toEqual(['first', 'second', 'third']);
    await cluster.start(x);
    await cluster.run(cluster.admin.decommissionBookie(x.id, { cancel: true }));
    await cluster.until(() =>
      cluster.chain(TOPIC).ledgers.every((each) => ensembleOf(cluster, each).includes(x.id)),
    );
  },
);

ledgerStory(
  'a bookie can be decommissioned from a ledger that was never written to',
  { ...FOUR, isEmpty: true },
  async ({ cluster, x }) => {
    await cluster.run(cluster.admin.decommissionBookie(x.id));
    await cluster.advance(2000);
    expect(cluster.chain(TOPIC).ledgers.flatMap((each) => ensembleOf(cluster, each))).not.toContain(x.id);
    await write(cluster, 'first');
  },
);

test(
  'entries with no copy left are reported, ever more seldom, and the place is not swapped',
  scenario({ brokers: 1, bookies: 3, settings }, async (cluster) => {
    await cluster.ledgerTopic(TOPIC, { quorums: [3, 2, 2] });
    const values = ['a', 'b', 'c', 'd', 'e'];
    await writeAndSeal(cluster, values);
    const [ledger] = cluster.chain(TOPIC).ledgers;
    const [x, y] = cluster.ensemble(ledger);
    for (const bookie of [x, y]) bookie.wipe();
    await cluster.start();
    await cluster.advance(30_000);
    expect(await cluster.entriesOn(x, ledger)).toEqual([2, 5]);
    expect(await cluster.entriesOn(y, ledger)).toEqual([1, 4]);
    expect(stateOf(cluster, ledger)!.successions).toHaveLength(2);
    const alarms = cluster.logged(/No bookie gives an intact copy of 2 entries of ledger 0/);
    expect(alarms.length).toSatisfy((count) => count >= 2 && count <= 20);
  }),
);
