import { World } from '@lograft/faults';
import { OperatorError } from '@lograft/host';
import { crc32c } from '@lograft/protocol';
import { expect, test } from 'vitest';
import type { DurableState, Write } from './core/core.ts';
import { entry, member } from './core/quorum.fixture.ts';
import { LogFile } from './log-file.ts';

const DIRECTORY = '/data/raft';
const PATH = `${DIRECTORY}/raft.log`;
const founding = { clusterId: 'cluster', founders: [member(1), member(2)] };
const votedFor = { nodeId: 2, directoryId: 'a' };
const origin = { lastIndex: 0, lastTerm: 0, voters: founding.founders, state: Buffer.alloc(0) };
const snapshot = { lastIndex: 2, lastTerm: 2, voters: [member(1)], state: Buffer.from('state') };
const change = { term: 2, command: null, voters: [member(1)] };

/** A life of the file: appends, a truncation, a snapshot, and a vote alone. */
function life(text: string): { writes: Write[]; states: DurableState[] } {
  const [a, b, c, d] = [entry(1, text), entry(1, 'b'), entry(2, text), entry(2, `d${text}`)];
  return {
    writes: [
      { term: 1, votedFor, snapshot: null, firstIndex: 1, entries: [a, b, b] },
      { term: 2, votedFor: null, snapshot: null, firstIndex: 2, entries: [change, c] },
      { term: 2, votedFor: null, snapshot, firstIndex: 3, entries: [c] },
      { term: 2, votedFor: null, snapshot: null, firstIndex: 4, entries: [d] },
      { term: 3, votedFor, snapshot: null, firstIndex: 5, entries: [] },
    ],
    states: [
      { term: 0, votedFor: null, snapshot: origin, entries: [] },
      { term: 1, votedFor, snapshot: origin, entries: [a, b, b] },
      { term: 2, votedFor: null, snapshot: origin, entries: [a, change, c] },
      { term: 2, votedFor: null, snapshot, entries: [c] },
      { term: 2, votedFor: null, snapshot, entries: [c, d] },
      { term: 3, votedFor, snapshot, entries: [c, d] },
    ],
  };
}

function begin(seed: number, writes: Write[], spareBytes = 0) {
  const world = new World(seed);
  const machine = world.machine('n1');
  machine.disk.makeDirectory('/data');
  const sizes: number[] = [];
  const done = (async () => {
    const { file } = await LogFile.create(machine.start(), DIRECTORY, founding, spareBytes);
    sizes.push(machine.disk.read(PATH).length);
    for (const write of writes) {
      await file.write(write);
      sizes.push(machine.disk.read(PATH).length);
    }
  })();
  const reopen = () => {
    machine.kill();
    return world.run(LogFile.open(machine.start(), DIRECTORY, spareBytes));
  };
  return { world, machine, sizes, done, reopen };
}

const plain = (value: unknown) =>
  JSON.stringify(value, (_key, inner) =>
    inner?.type === 'Buffer' ? crc32c(Buffer.from(inner.data)) : inner,
  );

test('a crash at any step leaves the last finished write or the one in flight, for good', async () => {
  const { writes, states } = life('x'.repeat(1500));
  for (let seed = 0, eventCount = 0, laps = 0; laps < 6; seed++, eventCount++) {
    const { world, machine, sizes, reopen } = begin(seed, writes, laps % 2 === 0 ? 0 : 4096);
    await world.runUntil(() => world.trace.eventCount >= eventCount || sizes.length === states.length);
    if (laps % 3 > 0) machine.powerCut();
    const stored = await reopen();
    const position = states.findIndex((state) => plain(state) === plain(stored?.state));
    expect(position === -1).toBe(stored === undefined);
    expect([sizes.length - 1, sizes.length]).toContain(position);
    if (sizes.length === states.length) [eventCount, laps] = [-1, laps + 1];
    if (stored === undefined) continue;

    machine.powerCut('lose-unsynced');
    const again = (await reopen())!;
    expect([again.file.founding, plain(again.state)]).toEqual([founding, plain(stored.state)]);
    for (const write of writes.slice(position)) await world.run(again.file.write(write));
    expect(plain((await reopen())?.state)).toBe(plain(states.at(-1)));
  }
});

test('a flipped bit is damage in any finished write, the last one too', async () => {
  const { writes, states } = life('x');
  const { world, machine, done, reopen } = begin(1, writes);
  await world.run(done);
  const intact = machine.disk.read(PATH);
  for (let position = 0; position < intact.length; position++) {
    machine.disk.write(PATH, intact);
    machine.disk.flip(PATH, position);
    // The file ends in the marker of a frame that is yet to be written.
    if (position >= intact.length - 8) expect((await reopen())?.state).toEqual(states.at(-1));
    else await expect(reopen()).rejects.toThrow(`The file ${PATH} is damaged`);
  }
});

test('a file cut short inside its snapshot is damaged, not empty', async () => {
  const { world, machine, sizes, done, reopen } = begin(1, []);
  await world.run(done);
  for (const sizeBytes of [sizes[0]! - 1, 18, 5, 0]) {
    machine.disk.cut(PATH, sizeBytes);
    await expect(reopen()).rejects.toThrow(OperatorError);
  }
});

test('a later format is refused by its number', async () => {
  const { world, machine, done, reopen } = begin(1, []);
  await world.run(done);
  const contents = machine.disk.read(PATH);
  contents.writeUInt16BE(2, 4);
  contents.writeUInt32BE(crc32c(contents.subarray(0, 14)), 14);
  machine.disk.write(PATH, contents);
  await expect(reopen()).rejects.toThrow('has version 2, but this release of Lograft knows only version 1');
});

test('a term that could not be counted on from is damage', async () => {
  const write = { term: Number.MAX_SAFE_INTEGER, votedFor, snapshot: null, firstIndex: 1, entries: [] };
  const { world, done, reopen } = begin(1, [write]);
  await world.run(done);
  await expect(reopen()).rejects.toThrow('its term or its index is impossible');
});

test('on a full disk a snapshot is left out if the file has its entries, and otherwise waits', async () => {
  const { writes, states } = life('x');
  const { world, machine, done, reopen } = begin(1, writes.slice(0, 2), 4096);
  await world.run(done);
  const { file } = (await reopen())!;
  machine.disk.limitSpace(0);
  for (const write of writes.slice(2)) expect(await world.run(file.write(write))).toBe(true);
  for (const last of [{ lastIndex: 9 }, { lastIndex: 4, lastTerm: 3 }]) {
    const fromLeader = { ...writes[4]!, snapshot: { ...snapshot, ...last }, firstIndex: last.lastIndex + 1 };
    expect(await world.run(file.write(fromLeader))).toBe(false);
  }
  const entries = [...states[2]!.entries, ...writes[3]!.entries];
  expect(plain((await reopen())!.state)).toBe(plain({ ...states[5], snapshot: origin, entries }));
  expect(machine.disk.list(DIRECTORY)).toEqual(['raft.log']);
});

test.for(['sync', 'syncDirectory'] as const)(
  'a %s that fails as it opens is the error that is told',
  async (call) => {
    for (let seed = 1; seed <= 20; seed++) {
      const { world, machine, done, reopen } = begin(seed, []);
      await world.run(done);
      machine.kill();
      machine.disk.failNext(call);
      await expect(reopen()).rejects.toMatchObject({ code: 'EIO' });
    }
  },
);
