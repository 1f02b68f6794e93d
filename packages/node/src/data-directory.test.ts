import { World } from '@lograft/faults';
import { OperatorError } from '@lograft/host';
import { describe, expect, test } from 'vitest';
import { DataDirectory } from './data-directory.ts';

/** Of which only `/var` exists. */
const PATH = '/var/lib/lograft/data';

function rig() {
  const world = new World(1);
  const machine = world.machine('a');
  machine.disk.makeDirectory('/var');
  /** Each call is a new process, after a power cut. */
  function open(nodeId = 1) {
    machine.powerCut('lose-unsynced');
    return world.run(DataDirectory.open(machine.start(), PATH, nodeId));
  }
  /** Leaves the directory as a node that has joined its cluster would. */
  async function use() {
    const directory = await open();
    machine.disk.write(`${directory.raftPath}/log`, Buffer.from('votes'));
    await world.run(directory.joinCluster('ours'));
    return directory;
  }
  return { world, machine, disk: machine.disk, open, use };
}

async function expectRefusal(attempt: Promise<unknown>, message: string) {
  await expect(attempt).rejects.toThrow(OperatorError);
  await expect(attempt).rejects.toThrow(message);
}

describe("a directory's id", () => {
  test('survives a power cut and a flipped bit', async () => {
    const { disk, open, use } = rig();
    const { id } = await use();
    disk.flip(`${PATH}/identity`, 20);
    expect((await open()).id).toBe(id);
  });

  test('is new on a wiped disk', async () => {
    const { machine, open, use } = rig();
    const { id } = await use();
    machine.wipe();
    expect((await open()).id).not.toBe(id);
  });

  test('is new once the Raft files are gone, though it still belongs to its cluster', async () => {
    const { world, disk, open, use } = rig();
    const { id, raftPath } = await use();
    disk.remove(raftPath);
    const reopened = await open();
    expect(reopened.id).not.toBe(id);
    await expectRefusal(world.run(reopened.joinCluster('theirs')), 'belongs to cluster ours');
  });
});

test('setting damaged Raft files aside keeps them, and durably changes the id', async () => {
  const { world, disk, open, use } = rig();
  const directory = await use();
  const { id, raftPath } = directory;
  await world.run(directory.setRaftAside());
  disk.write(`${raftPath}/log`, Buffer.from('fresh'));
  expect(directory.id).not.toBe(id);
  expect((await open()).id).toBe(directory.id);
  expect(String(disk.read(`${raftPath}.damaged/log`))).toBe('votes');
});

describe('a directory is refused', () => {
  test('while another process has it, and not after', async () => {
    const { world, machine } = rig();
    const host = machine.start();
    const open = () => world.run(DataDirectory.open(host, PATH, 1));
    const first = await open();
    await expectRefusal(open(), `The data directory ${PATH} is in use by another process.`);
    await world.run(first.close());
    await expect(open()).resolves.toBeInstanceOf(DataDirectory);
  });

  test("if it is another node's", async () => {
    const { open, use } = rig();
    await use();
    await expectRefusal(open(2), 'belongs to node 1, not to node 2');
  });

  test("if it is another cluster's, and still serves its own", async () => {
    const { world, open, use } = rig();
    await use();
    await expectRefusal(world.run((await open()).joinCluster('theirs')), 'to cluster ours, not to theirs');
    await expect(world.run((await open()).joinCluster('ours'))).resolves.toBeUndefined();
  });

  test.each([
    ['meta.properties', "is Apache Kafka's"],
    ['orders-0/00000000000000000000.log', 'holds "orders-0", but no identity file'],
    ['__cluster_metadata/log', 'holds "__cluster_metadata", but no identity file'],
  ])('and left alone if it holds %s but no identity', async (file, message) => {
    const { disk, open } = rig();
    disk.write(`${PATH}/${file}`, Buffer.from('theirs'));
    await expectRefusal(open(), message);
    expect(disk.list(PATH)).toEqual([file.split('/')[0]]);
  });

  test('if its identity is beyond reading', async () => {
    const { disk, open, use } = rig();
    await use();
    disk.cut(`${PATH}/identity`, 12);
    await expectRefusal(open(), `${PATH}/identity is damaged`);
  });

  test('if it cannot be written', async () => {
    const { disk, open } = rig();
    disk.failNext('makeDirectory', { code: 'EACCES' });
    await expectRefusal(open(), `The data directory ${PATH} cannot be used: EACCES`);
  });
});

test('a fresh mount point, with its lost+found, is accepted', async () => {
  const { disk, open } = rig();
  disk.makeDirectory(`${PATH}/lost+found`);
  await expect(open()).resolves.toBeInstanceOf(DataDirectory);
});

test('a clean shutdown is vouched for only by a marker that is there and whole', async () => {
  const { world, disk, open, use } = rig();
  const read = async () => world.run((await open()).readCleanShutdown());
  await use();
  expect(await read()).toBe(-1);

  await world.run((await open()).writeCleanShutdown(7));
  expect(await read()).toBe(7);

  disk.flip(`${PATH}/clean-shutdown`, 17);
  expect(await read()).toBe(-1);
});
