// A bookie is started on damaged files, and sent hostile requests. It serves no wrong entry, and raises only its own errors.
import { OperatorError } from '@lograft/host';
import { AddEntries, InspectBookie, ReadEntries } from '@lograft/ledger';
import { Image } from '@lograft/metadata';
import { type Api, crc32c, ProtocolError, Schema } from '@lograft/protocol';
import { beforeAll, expect, test } from 'vitest';
import { entryOf, range, Rig } from '../../packages/ledger/src/bookie/rig.fixture.ts';
import { mutateUnderChecksum } from './checksums.ts';
import { HostileValues } from './hostile.ts';
import { fuzz, mutate, overwrite, pick, type Random, rethrowUnless } from './mutate.ts';

const IDS = range(0, 24);
let crashed: Rig;

beforeAll(async () => {
  crashed = await Rig.started();
  for (const id of IDS) await crashed.world.run(crashed.send([entryOf(0, id), entryOf(1, id)]));
  await crashed.fence(2);
  crashed.machine.kill();
});

function mutateIndexDirectory(random: Random, path: string, file: Buffer): Buffer {
  const end = 4 + file.readUInt32BE();
  const directory = mutateUnderChecksum(random, path, file.subarray(4, end));
  const damaged = Buffer.concat([file.subarray(0, 4), directory, file.subarray(end)]);
  damaged.writeUInt32BE(directory.length);
  return damaged;
}

/** What it says of ledger 0 before and after a compaction, or nothing if it does not start. */
async function withDamage(random: Random, seed: number, pattern: RegExp, damage) {
  const rig = crashed.clone(seed);
  const path = pick(random, rig.files(pattern));
  rig.disk.write(path, damage(random, path, rig.disk.read(path)));
  try {
    await rig.start();
  } catch (error) {
    rethrowUnless(error, OperatorError, ProtocolError);
    return [];
  }
  const before = await rig.read(0, IDS);
  await rig.add(3, [0]);
  rig.deleteLedger(1);
  await rig.world.advance(1500);
  await rig.inspect(0);
  await rig.stop();
  await rig.start();
  return [...before, ...(await rig.read(0, IDS))];
}

test.each([
  ['an index', /index$/, ['OK']],
  ['an entry log', /entries$/, ['OK', 'UNKNOWN']],
  ['the checkpoint', /checkpoint$/, ['OK', 'UNKNOWN']],
  ['an identity', /store$/, ['OK']],
  // A file that ends early cannot be told from one that was never written further.
  ['the journal', /\.journal$/, ['OK', 'UNKNOWN', 'ABSENT']],
])('damage to %s is answered truthfully', (_, pattern, allowed) =>
  fuzz(5, async (random, seed) => {
    const statuses = await withDamage(random, seed, pattern, (_random, _path, file) => mutate(random, file));
    expect(allowed).toEqual(expect.arrayContaining([...new Set(statuses)]));
  }),
);

test.each([
  ['an index', /index$/, mutateIndexDirectory],
  ['the checkpoint', /checkpoint$/, mutateUnderChecksum],
  ['an identity', /store$/, mutateUnderChecksum],
])('damage to %s under a good checksum serves no wrong entry', (_, pattern, damage) =>
  fuzz(8, async (random, seed) => {
    expect(await withDamage(random, seed, pattern, damage)).not.toContain('WRONG');
  }),
);

function hostileEntry(random: Random): Buffer {
  const bytes = pick(random, [mutate, overwrite])(random, entryOf(3, random.below(9), 8).bytes);
  if (bytes.length >= 4 && !random.oneIn(4)) bytes.writeUInt32BE(crc32c(bytes.subarray(4)));
  return bytes;
}

test('hostile requests get an answer, and harm neither other ledgers nor the next start', () =>
  fuzz(2, async (random, seed) => {
    const rig = crashed.clone(seed);
    await rig.start();
    for (let count = 0; count < 100; count++) {
      const api = pick<Api>(random, [AddEntries, ReadEntries, InspectBookie]);
      const body = new HostileValues(random, 0, new Image(), 0).struct(api.request.fields);
      if (!random.oneIn(8)) body.storeId = rig.storeId;
      if (api === AddEntries)
        body.entries = range(0, 3).map(() => ({ isRecovery: random.oneIn(2), bytes: hostileEntry(random) }));
      const reply = await rig.world.run(rig.call(api, body));
      expect(new Schema(api.response.fields).encode(reply).length).toBeLessThan(20_000);
    }
    await rig.world.advance(1500);
    await rig.start();
    const { ledgers } = await rig.inspect(1, 3);
    expect(ledgers[0]!.entryCount).toBeGreaterThanOrEqual(IDS.length);
    expect(ledgers[1]!.entryCount).toBeGreaterThan(0);
  }));
