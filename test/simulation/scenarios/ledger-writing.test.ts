import { expect } from 'vitest';
import {
  corrupt,
  hold,
  ledgerStory,
  move,
  readAll,
  release,
  stateOf,
  TOPIC,
  untilRepaired,
  write,
} from './ledger.fixture.ts';

const numbered = (count: number, prefix = 'v') => Array.from({ length: count }, (_, index) => prefix + index);

ledgerStory(
  'with 3/1/1, entries fall on the three bookies in turn',
  { quorums: [3, 1, 1] },
  async (stage) => {
    const { cluster, x, y, z, ledger } = stage;
    await write(cluster, numbered(7));
    expect(await cluster.entriesOn(x, ledger)).toEqual([0, 3, 6]);
    expect(await cluster.entriesOn(y, ledger)).toEqual([1, 4, 7]);
    expect(await cluster.entriesOn(z, ledger)).toEqual([2, 5, 8]);
    expect(await readAll(cluster)).toEqual(['first', ...numbered(7)]);
  },
);

ledgerStory('with 3/2/2, each bookie holds two thirds', { quorums: [3, 2, 2] }, async (stage) => {
  const { cluster, x, y, z, ledger } = stage;
  await write(cluster, numbered(7));
  expect(await cluster.entriesOn(x, ledger)).toEqual([0, 2, 3, 5, 6, 8]);
  expect(await cluster.entriesOn(y, ledger)).toEqual([0, 1, 3, 4, 6, 7]);
  expect(await cluster.entriesOn(z, ledger)).toEqual([1, 2, 4, 5, 7, 8]);
});

ledgerStory('an entry waits for the one before it', { quorums: [3, 1, 1] }, async (stage) => {
  const { cluster, owner, x, z, ledger, send } = stage;
  hold(cluster, owner, z);
  const answers = Promise.all([send('slow'), send('quick', { acks: 1 })]);
  await cluster.advance(200);
  expect(await cluster.entriesOn(x, ledger)).toEqual([0, 3]);
  expect((await cluster.fetch(TOPIC, { offset: 1 })).highWatermark).toBe(1);

  cluster.heal();
  expect((await cluster.run(answers)).map(({ offset }) => offset)).toEqual([1, 2]);
  expect(await readAll(cluster)).toEqual(['first', 'slow', 'quick']);
});

ledgerStory('what was acknowledged survives a power cut on every node', {}, async ({ cluster }) => {
  await write(cluster, numbered(3));
  for (const node of cluster.nodes) node.powerCut();
  await cluster.start();
  await cluster.settle();
  // Only by using it does the client learn that its connection is gone.
  await cluster.fetch(TOPIC);
  expect(await readAll(cluster)).toEqual(['first', ...numbered(3)]);
});

ledgerStory(
  "a replaced bookie's acknowledgements are forgotten, and its entries sent to the spare",
  { bookies: 4, quorums: [3, 2, 2] },
  async ({ cluster, owner, x, z, ledger, send }) => {
    hold(cluster, owner, z);
    const answers = [send('a'), send('b')];
    await cluster.advance(100);
    expect(await cluster.entriesOn(x, ledger)).toEqual([0, 2, 3]);
    x.kill();
    answers.push(send('c'), send('d'));
    await cluster.until(() => stateOf(cluster, ledger)!.fragments.length === 2);

    cluster.heal();
    expect((await cluster.run(Promise.all(answers))).map(({ offset }) => offset)).toEqual([1, 2, 3, 4]);
    const [spare] = cluster.ensemble(stateOf(cluster, ledger)!);
    expect(await cluster.entriesOn(spare!, ledger)).toEqual([2, 3, 5]);
    expect(cluster.tail(TOPIC).id).toBe(ledger.id);
  },
);

ledgerStory(
  'a second change of ensemble at one entry overwrites the first',
  { bookies: 5, quorums: [3, 3, 3] },
  async ({ cluster, x, y, z, ledger, send }) => {
    x.kill();
    y.kill();
    expect(await cluster.run(send('a'))).toEqual({ error: 'NONE', offset: 1 });
    const state = stateOf(cluster, ledger)!;
    expect(state.fragments.map(({ firstEntry }) => firstEntry)).toEqual([0, 2]);
    expect(cluster.ensemble(state).filter((bookie) => [x, y, z].includes(bookie))).toEqual([z]);
  },
);

ledgerStory(
  'an owner that does not hear the outcome of its roll writes nowhere until it does',
  { topic: { 'ledger.max.entries': 3 } },
  async ({ cluster, owner, x, ledger, send }) => {
    hold(cluster, cluster.controller!, owner);
    const answers = Promise.all([send('a'), send('b')]);
    await cluster.advance(200);
    const next = cluster.tail(TOPIC);
    expect(stateOf(cluster, ledger)!.sealed?.entryCount).toBe(3);
    expect(await cluster.entriesOn(x, ledger)).toEqual([0, 1, 2]);
    expect(await cluster.entriesOn(x, next)).toEqual([]);

    release(cluster, cluster.controller!, owner);
    expect((await cluster.run(answers)).map(({ offset }) => offset)).toEqual([1, 2]);
    expect(await cluster.entriesOn(x, next)).toEqual([0, 1]);
  },
);

ledgerStory(
  'a roll that arrives after a change of owner changes nothing',
  { topic: { 'ledger.max.entries': 3 } },
  async ({ cluster, owner, heir, send }) => {
    cluster.separate(owner, cluster.controller!);
    const answers = Promise.all([send('a'), send('b')]);
    await cluster.advance(100);
    await move(cluster, heir);
    await cluster.advance(100);
    const chain = structuredClone(cluster.chain(TOPIC));

    cluster.heal();
    expect((await cluster.run(answers)).map(({ error }) => error)).toEqual([
      'NONE',
      'NOT_LEADER_OR_FOLLOWER',
    ]);
    await cluster.settle();
    expect(cluster.chain(TOPIC)).toEqual(chain);
    expect(await readAll(cluster)).toEqual(['first', 'a']);
  },
);

ledgerStory(
  'with 3/3/2 on three nodes, writes and rolls go on without any one, which then gets its copies',
  { brokers: 3, bookieBrokers: 3, controllers: 0, bookies: 0, topic: { 'ledger.max.entries': 4 } },
  async (stage) => {
    const { cluster } = stage;
    const written = ['first'];
    for (const node of cluster.nodes) {
      const ledgerCount = cluster.chain(TOPIC).ledgers.length;
      node.kill();
      await cluster.settle();
      written.push(...numbered(5, `without${node.id}-`));
      await write(cluster, written.slice(-5));
      expect(cluster.chain(TOPIC).ledgers.length).toBeGreaterThan(ledgerCount);
      await cluster.start(node);
      await untilRepaired(stage);
    }
    await cluster.settle();
    expect(await readAll(cluster)).toEqual(written);
  },
);

ledgerStory(
  'with 3/2/2 on four nodes, a wiped one is made up for with no command',
  { brokers: 4, bookieBrokers: 4, controllers: 0, bookies: 0, quorums: [3, 2, 2] },
  async (stage) => {
    const { cluster, x, y } = stage;
    await write(cluster, numbered(6));
    x.wipe();
    await cluster.start(x);
    await untilRepaired(stage);

    // It shared entries with the wiped one, so these now depend on the repair.
    y.kill();
    await cluster.settle();
    expect(await readAll(cluster)).toEqual(['first', ...numbered(6)]);
  },
);

ledgerStory(
  'a bookie whose metadata is frozen keeps a ledger that it has not heard of',
  { topic: { 'ledger.max.entries': 3 }, settings: { 'bookie.upkeep.interval.ms': 100 } },
  async ({ cluster, z }) => {
    hold(cluster, cluster.controller!, z);
    await write(cluster, ['a', 'b']);
    const next = cluster.tail(TOPIC);
    await cluster.advance(1000);
    expect(z.image!.ledgers.byId.has(next.id)).toBe(false);
    expect(await cluster.entriesOn(z, next)).toEqual([0, 1]);
  },
);

ledgerStory(
  "a new store mends a damaged entry that it has kept from the old one's entry logs",
  {},
  async (stage) => {
    const { cluster, x, ledger } = stage;
    await cluster.stop(x);
    corrupt(stage, x, 'first');
    x.machine.disk.remove(x.config.bookie.journalDirectory);
    await cluster.start(x);
    await untilRepaired(stage);
    expect(await cluster.entriesOn(x, ledger)).toEqual([0, 1]);
  },
);
