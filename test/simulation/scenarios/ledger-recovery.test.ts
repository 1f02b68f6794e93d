import { OffsetForLeaderEpoch } from '@lograft/protocol';
import { expect } from 'vitest';
import { ReadEntries } from '../../../packages/ledger/src/internals.fixture.ts';
import {
  beginMove,
  corrupt,
  hold,
  ledgerStory,
  move,
  readAll,
  release,
  type Stage,
  stateOf,
  TOPIC,
  untilRepaired,
  write,
} from './ledger.fixture.ts';

/** As a new owner would that died right afterwards. */
async function fence({ cluster, ledger }: Stage, ...bookies: Stage['x'][]) {
  for (const { id } of bookies) {
    const request = { ledgerId: ledger.id, fence: true, entryIds: [], maxBytes: 0 };
    await cluster.run(
      cluster.client.askBookie(cluster.image!.ledgers.bookies.get(id)!, ReadEntries, request),
    );
  }
}

ledgerStory('an entry with one copy is never read, and recovery may drop it', {}, async (stage) => {
  const { cluster, owner, heir, x, y, z, ledger, send } = stage;
  hold(cluster, owner, y, z);
  void send('lonely');
  await cluster.advance(100);
  expect(await readAll(cluster)).toEqual(['first']);

  cluster.separate(heir, x);
  await move(cluster, heir);
  await write(cluster, 'second');
  cluster.heal();
  expect(await cluster.entriesOn(x, ledger)).toEqual([0, 1, 2]);
  expect(await readAll(cluster)).toEqual(['first', 'second']);
});

ledgerStory('an entry with one copy that recovery keeps is written back first', {}, async (stage) => {
  const { cluster, owner, heir, x, y, z, send } = stage;
  hold(cluster, owner, y, z);
  void send('lonely');
  await cluster.advance(100);
  cluster.separate(heir, z);
  await move(cluster, heir);

  x.kill();
  expect(await readAll(cluster)).toEqual(['first', 'lonely']);
});

ledgerStory(
  'a fence outlasts a power cut, and a fenced owner recovers under a new epoch',
  {},
  async (stage) => {
    const { cluster, x, y, z, ledger, send } = stage;
    const { leaderEpoch } = cluster.state(TOPIC);
    await fence(stage, x, y, z);
    for (const bookie of [x, y, z]) bookie.powerCut();
    await cluster.start();
    await cluster.settle();

    expect((await cluster.run(send('refused'))).error).toBe('NOT_LEADER_OR_FOLLOWER');
    await cluster.settle();
    expect(cluster.state(TOPIC).leaderEpoch).toBe(leaderEpoch + 1);
    expect(stateOf(cluster, ledger)!.sealed?.entryCount).toBe(2);
    expect(await readAll(cluster)).toEqual(['first']);
  },
);

ledgerStory(
  'batches in flight at a fence have an unknown outcome, and retries store each once',
  {},
  async (stage) => {
    const { cluster, owner, x, y, z, send } = stage;
    const producer = (await cluster.run(cluster.client.newProducer(owner)))!;
    const values = ['a', 'b', 'c', 'd', 'e'];
    const sendFrom = (from: number, to: number) =>
      Promise.all(
        values
          .slice(from, to)
          .map((value, place) => send(value, { ...producer, baseSequence: from + place })),
      );
    for (const bookie of [x, y, z]) hold(cluster, bookie, owner);
    const stored = sendFrom(0, 2);
    await cluster.advance(100);
    await fence(stage, x, y, z);
    const refused = sendFrom(2, 5);
    await cluster.advance(100);
    cluster.heal();
    await cluster.run(stored);
    expect((await cluster.run(refused)).map(({ error }) => error)).not.toContain('NONE');

    await cluster.settle();
    expect((await cluster.run(sendFrom(0, 5))).map(({ offset }) => offset)).toEqual([1, 2, 3, 4, 5]);
    expect(await readAll(cluster)).toEqual(['first', ...values]);
  },
);

ledgerStory('a bookie that missed the fence is fenced by the read that it denies', {}, async (stage) => {
  const { cluster, observer, owner, heir, x, y, z, ledger, send } = stage;
  cluster.separate(owner, cluster.controller!);
  hold(cluster, owner, x, z);
  const answer = send('lonely');
  await cluster.advance(100);
  hold(cluster, heir, z);
  beginMove(cluster, heir);
  await cluster.until(() => observer.ledgers.byId.get(ledger.id)!.fencedBy.size === 2);
  cluster.world.network.reset(heir.machine.name, z.machine.name);
  release(cluster, heir, z);
  hold(cluster, heir, y);
  cluster.separate(z, cluster.controller!);
  await cluster.until(() => stateOf(cluster, ledger)!.sealed !== null);
  expect(stateOf(cluster, ledger)!.sealed?.entryCount).toBe(2);

  release(cluster, owner, z);
  expect((await cluster.run(answer)).error).not.toBe('NONE');
  expect(await cluster.entriesOn(z, ledger)).toEqual([0, 1]);
});

ledgerStory(
  'recovery starts at the last fragment, though nothing was written to it',
  { bookies: 4, quorums: [3, 2, 2] },
  async ({ cluster, owner, x, ledger, send }) => {
    hold(cluster, owner, ...cluster.bookies.filter((bookie) => bookie !== x));
    x.kill();
    void send('unsent');
    await cluster.until(() => stateOf(cluster, ledger)!.fragments.length === 2);
    owner.kill();
    await cluster.leaderChange(TOPIC);
    expect(stateOf(cluster, ledger)!.sealed?.entryCount).toBe(2);
    expect(await readAll(cluster)).toEqual(['first']);
  },
);

ledgerStory('neither a bad checksum nor silence says that an entry is absent', {}, async (stage) => {
  const { cluster, owner, heir, x, y, z, ledger } = stage;
  hold(cluster, owner, z);
  await write(cluster, 'precious');
  await cluster.stop(x);
  corrupt(stage, x, 'precious');
  await cluster.start(x);
  cluster.separate(heir, y);
  owner.kill();
  await cluster.advance(8000);
  expect(stateOf(cluster, ledger)!.sealed).toBeNull();
  expect((await cluster.fetch(TOPIC)).error).toBe('NOT_LEADER_OR_FOLLOWER');

  cluster.heal();
  await cluster.settle();
  expect(await readAll(cluster)).toEqual(['first', 'precious']);
});

ledgerStory('nor does a bookie that has been wiped', {}, async (stage) => {
  const { cluster, owner, heir, x, y, z, ledger } = stage;
  hold(cluster, owner, z);
  await write(cluster, 'precious');
  cluster.separate(heir, y);
  owner.kill();
  x.wipe();
  await cluster.start(x);
  await cluster.advance(5000);
  expect(stateOf(cluster, ledger)!.sealed).toBeNull();

  cluster.heal();
  await cluster.settle();
  expect(await readAll(cluster)).toEqual(['first', 'precious']);
});

ledgerStory(
  'a spare that an unfinished recovery wrote to is not on record, and the next recovery does not ask it',
  { brokers: 3, bookies: 4, quorums: [3, 2, 2] },
  async ({ cluster, owner, heir, x, y, z, ledger }) => {
    await write(cluster, 'second');
    const spare = cluster.bookies.find((bookie) => ![x, y, z].includes(bookie))!;
    z.kill();
    hold(cluster, heir, x, y);
    beginMove(cluster, heir);
    await cluster.until(() => heir.owned(cluster.state(TOPIC)) !== undefined);
    hold(cluster, heir, cluster.controller!);
    release(cluster, heir, x, y);
    await cluster.advance(300);
    expect(await cluster.entriesOn(spare, ledger)).toEqual([2]);
    expect(stateOf(cluster, ledger)).toMatchObject({ sealed: null, fragments: { length: 1 } });

    heir.kill();
    owner.kill();
    await cluster.settle();
    expect(await readAll(cluster)).toEqual(['first', 'second']);
  },
);

ledgerStory(
  'all that a paused former owner acknowledges on waking is in the recovered ledger',
  {},
  async (stage) => {
    const { cluster, owner, x, y, z, send } = stage;
    for (const bookie of [x, y, z]) hold(cluster, bookie, owner);
    const early = Promise.all([send('a'), send('b')]);
    await cluster.advance(100);
    owner.machine.pause();
    cluster.separate(owner, cluster.controller!);
    for (const bookie of [x, y, z]) release(cluster, bookie, owner);
    const late = send('late');
    await cluster.leaderChange(TOPIC);
    await write(cluster, 'c');

    owner.machine.resume();
    expect(await cluster.run(early)).toEqual([1, 2].map((offset) => ({ error: 'NONE', offset })));
    expect((await cluster.run(late)).error).not.toBe('NONE');
    expect(await readAll(cluster)).toEqual(['first', 'a', 'b', 'c']);
  },
);

ledgerStory(
  'a ledger that was removed as empty refuses its writer, after it is collected too',
  { isEmpty: true, settings: { 'bookie.upkeep.interval.ms': 100 } },
  async ({ cluster, owner, heir, x, y, z, ledger, send }) => {
    cluster.separate(owner, cluster.controller!);
    await move(cluster, heir);
    expect(stateOf(cluster, ledger)).toBeUndefined();
    await cluster.advance(500);

    expect((await cluster.run(send('ghost'))).error).not.toBe('NONE');
    for (const bookie of [x, y, z]) expect(await cluster.entriesOn(bookie, ledger)).toEqual([]);
  },
);

ledgerStory(
  'offsets and producers outlive every record, and a change of owner',
  {
    topic: { 'retention.ms': 500, 'ledger.roll.ms': 300 },
    settings: { 'log.retention.check.interval.ms': 200 },
  },
  async ({ cluster, owner, heir, ledger }) => {
    const batch = { ...(await cluster.run(cluster.client.newProducer(owner)))!, baseSequence: 0 };
    expect(await cluster.produce(TOPIC, 'once', batch)).toEqual({ error: 'NONE', offset: 1 });
    await cluster.until(() => cluster.chain(TOPIC).startOffset === 2);
    await cluster.advance(1000);
    await move(cluster, heir);

    expect(await cluster.produce(TOPIC, 'once', batch)).toEqual({ error: 'NONE', offset: 1 });
    expect(await cluster.produce(TOPIC, 'next')).toEqual({ error: 'NONE', offset: 2 });
    await cluster.until(() => stateOf(cluster, ledger) === undefined);
  },
);

ledgerStory('a new owner knows where each leader epoch ended', {}, async ({ cluster, owner, heir }) => {
  await move(cluster, heir);
  await move(cluster, owner);
  await write(cluster, ['a', 'b']);
  await move(cluster, heir);
  await write(cluster, 'c');

  const ends = [];
  for (const leaderEpoch of [0, 1, 2, 3]) {
    const request = {
      replicaId: -1,
      topics: [{ topic: TOPIC, partitions: [{ partition: 0, leaderEpoch }] }],
    };
    const answer = await cluster.run(cluster.client.ask(heir, OffsetForLeaderEpoch, 4, request));
    ends.push(answer?.topics[0]?.partitions[0]?.endOffset);
  }
  expect(ends).toEqual([1, 1, 3, 4]);
});

ledgerStory(
  'a bookie that has lost a journal file has an idle open ledger sealed, and refills itself',
  {},
  async (stage) => {
    const { cluster, observer, x, ledger } = stage;
    x.kill();
    observer.ledgers.noteHarm(x);
    for (const path of x.files('bookie-journal', '.journal')) x.machine.disk.remove(path);
    await cluster.start(x);
    await untilRepaired(stage);
    expect(await cluster.entriesOn(x, ledger)).toEqual([0, 1]);
  },
);

ledgerStory(
  'a snapshot that the owner insists on passes no fence, and so confirms no batch behind it',
  { quorums: [3, 2, 2], settings: { 'ledger.request.timeout.ms': 300, 'broker.session.timeout.ms': 9000 } },
  async ({ cluster, owner, heir, ledger, send }) => {
    // With every record deleted, the owner rolls, and needs the next ledger's snapshot to drop this one.
    const deleting = cluster.client.deleteRecords(owner, TOPIC, 1);
    await cluster.until(() => cluster.tail(TOPIC).id !== ledger.id);
    const next = cluster.tail(TOPIC);
    const x = cluster.ensemble(next)[0]!;
    hold(cluster, owner, x);
    await cluster.run(deleting);
    await cluster.advance(20);
    const answer = send('behind', { timeoutMs: 5000 });
    await cluster.advance(1000);

    cluster.separate(owner, cluster.controller!);
    cluster.separate(x, cluster.controller!);
    // The recovery must hear of the snapshot first from the bookie that lacks it.
    const holder = cluster.ensemble(next)[1]!;
    hold(cluster, holder, heir);
    await move(cluster, heir);
    expect(stateOf(cluster, next)).toBeUndefined();
    release(cluster, holder, heir);
    release(cluster, owner, x);
    expect((await cluster.run(answer)).error).not.toBe('NONE');
  },
);
