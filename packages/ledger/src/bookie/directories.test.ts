import { expect, test } from 'vitest';
import { Bookie } from './bookie.ts';
import { range, Rig } from './rig.fixture.ts';

async function stoppedWithEntries() {
  const rig = await Rig.started({ ledgerDirectories: ['/a'] });
  await rig.add(0, range(0, 20));
  await rig.stop();
  return rig;
}

test.each([
  [['/journal'], range(0, 20)],
  [['/a'], []],
  [['/journal', '/a'], []],
])(
  'wiping %j makes a new store, which keeps the entry logs that are left and doubts nothing',
  async (wiped, left) => {
    const rig = await stoppedWithEntries();
    const former = rig.storeId;
    for (const path of wiped) rig.disk.remove(path);
    await rig.start();
    const { storeId } = rig;
    expect(storeId).not.toBe(former);
    expect([await rig.add(1, [0]), await rig.read(1, [1])]).toEqual([['OK'], ['ABSENT']]);
    rig.machine.powerCut('lose-unsynced');
    await rig.start();
    expect([rig.storeId, await rig.held(0), await rig.held(1)]).toEqual([storeId, left, [0]]);
  },
);

test('a power cut at any step of making a store never leaves the former one standing', async () => {
  const stopped = await stoppedWithEntries();
  for (let steps = 0, isUp = false; !isUp; steps++) {
    const rig = stopped.clone(steps);
    rig.disk.remove('/a');
    void rig.boot().then(() => (isUp = true));
    await rig.step(steps);
    rig.machine.powerCut();
    await rig.start();
    expect(rig.storeId).not.toBe(stopped.storeId);
    expect(await rig.read(0, [0])).toEqual(['ABSENT']);
  }
});

test('a ledger directory may be added and the list reordered, but dropping one makes a new store', async () => {
  const rig = await stoppedWithEntries();
  const { storeId } = rig;
  for (const ledgerDirectories of [
    ['/b', '/a'],
    ['/a', '/b'],
  ]) {
    rig.config = { ...rig.config, ledgerDirectories };
    await rig.start();
    expect([rig.storeId, await rig.held(0)]).toEqual([storeId, range(0, 20)]);
  }
  rig.config = { ...rig.config, ledgerDirectories: ['/a'] };
  await rig.start();
  expect(rig.storeId).not.toBe(storeId);
});

test.each<[string, (rig: Rig) => unknown]>([
  ['/journal belongs to cluster cluster, not to other', (rig) => (rig.clusterId = 'other')],
  [
    '/a belongs to cluster cluster, not to other',
    (rig) => [rig.disk.remove('/journal/store'), (rig.clusterId = 'other')],
  ],
  ['belongs to node 1, not to node 2', (rig) => (rig.config = { ...rig.config, nodeId: 2 })],
  ['/a holds entry logs, but no store file', (rig) => rig.disk.remove('/a/store')],
  ['/a/store is damaged', (rig) => rig.disk.cut('/a/store', 5)],
  [
    '/a is one of bookie.ledger.dirs, and cannot be the journal',
    (rig) => (rig.config = { ...rig.config, journalDirectory: '/a', ledgerDirectories: ['/journal'] }),
  ],
  ['cannot be used: ', (rig) => rig.disk.failNext('list', { code: 'EACCES' })],
])('a start is refused, and changes nothing: %s', async (message, spoil) => {
  const rig = await stoppedWithEntries();
  spoil(rig);
  const contents = () => rig.files().map((path) => [path, rig.disk.read(path).toString('hex')]);
  const before = contents();
  await expect(rig.start()).rejects.toMatchObject({
    name: 'OperatorError',
    message: expect.stringContaining(message),
  });
  expect(contents()).toEqual(before);
});

test('directories that are in use are refused', async () => {
  const rig = new Rig();
  const host = rig.machine.start();
  await rig.world.run(Bookie.open(host, rig.config, rig.ledgers));
  await expect(rig.world.run(Bookie.open(host, rig.config, rig.ledgers))).rejects.toThrow(
    'in use by another process',
  );
});
