import { type Disk, DiskError } from '@lograft/host';
import { expect } from 'vitest';
import { contract } from './contract.fixture.ts';

async function put(disk: Disk, path: string, text: string) {
  const file = await disk.open(path, 'write');
  await file.write([Buffer.from(text)], 0);
  await file.close();
}

async function get(disk: Disk, path: string) {
  const file = await disk.open(path, 'read');
  const bytes = Buffer.alloc(await file.size());
  await file.read(bytes, 0);
  await file.close();
  return bytes.toString();
}

async function codeOf(action: () => unknown) {
  try {
    await action();
    return 'succeeded';
  } catch (error) {
    expect(error).toBeInstanceOf(DiskError);
    return (error as DiskError).code;
  }
}

contract('writes land at their position, and a gap reads as zeros', async ({ host: { disk }, directory }) => {
  const file = await disk.open(`${directory}/f`, 'write');
  await file.write([Buffer.from('ab'), Buffer.of(), Buffer.from('cd')], 0);
  file.writeNow(Buffer.from('gh'), 6);
  await file.write([Buffer.from('X')], 1);
  await file.write([], 50);
  file.writeNow(Buffer.of(), 50);
  await file.sync();
  expect(await file.size()).toBe(8);
  await file.close();
  expect(await get(disk, `${directory}/f`)).toBe('aXcd\0\0gh');
});

contract('a write may have thousands of chunks', async ({ host: { disk }, directory }) => {
  const chunks = Array.from({ length: 3000 }, (_, index) => Buffer.from(`${index},`));
  const file = await disk.open(`${directory}/f`, 'write');
  await file.write(chunks, 0);
  await file.close();
  expect(await get(disk, `${directory}/f`)).toBe(chunks.join(''));
});

contract('a read fills its buffer unless the file ends', async ({ host: { disk }, directory }) => {
  await put(disk, `${directory}/f`, 'abcdef');
  const file = await disk.open(`${directory}/f`, 'read');
  const into = Buffer.from('......');
  expect(await file.read(into.subarray(1, 3), 1)).toBe(2);
  expect(await file.read(into.subarray(3), 5)).toBe(1);
  expect(await file.read(into, 6)).toBe(0);
  expect(await file.read(into, 2 ** 33)).toBe(0);
  expect(await file.read(Buffer.of(), 0)).toBe(0);
  expect(into.toString()).toBe('.bcf..');
});

contract('writeNow is done with its buffer when it returns', async ({ host: { disk }, directory }) => {
  const file = await disk.open(`${directory}/f`, 'write');
  const bytes = Buffer.from('kept');
  file.writeNow(bytes, 0);
  bytes.fill(0);
  expect(await get(disk, `${directory}/f`)).toBe('kept');
});

contract('opening to write keeps what is there', async ({ host: { disk }, directory }) => {
  await put(disk, `${directory}/f`, 'abcdef');
  await put(disk, `${directory}/f`, 'XY');
  expect(await get(disk, `${directory}/f`)).toBe('XYcdef');
});

contract('what truncation cut does not come back', async ({ host: { disk }, directory }) => {
  await put(disk, `${directory}/f`, 'abcdef');
  const file = await disk.open(`${directory}/f`, 'write');
  await file.truncate(2);
  expect(await disk.size(`${directory}/f`)).toBe(2);
  await file.truncate(4);
  expect(await get(disk, `${directory}/f`)).toBe('ab\0\0');
});

contract(
  'directories are made with their parents and listed sorted',
  async ({ host: { disk }, directory }) => {
    await disk.makeDirectory(`${directory}/b/c`);
    await disk.makeDirectory(`${directory}/b/c`);
    for (const name of ['a', 'Z', '10', '9']) await put(disk, `${directory}/${name}`, '');
    await disk.syncDirectory(directory);
    expect(await disk.list(directory)).toEqual(['10', '9', 'Z', 'a', 'b']);
    expect(await disk.list(`${directory}/b`)).toEqual(['c']);
    expect(await disk.size(`${directory}/a`)).toBe(0);
    expect(await disk.size(`${directory}/no/such`)).toBeUndefined();
    expect(await disk.freeBytes(directory)).toBeGreaterThan(0);
    expect(await disk.capacityBytes(directory)).toBeGreaterThanOrEqual(await disk.freeBytes(directory));
  },
);

contract('rename replaces a file and moves a tree', async ({ host: { disk }, directory }) => {
  await disk.makeDirectory(`${directory}/from`);
  await put(disk, `${directory}/from/f`, 'old');
  await put(disk, `${directory}/next`, 'new');
  await disk.rename(`${directory}/next`, `${directory}/from/f`);
  await disk.rename(`${directory}/from`, `${directory}/to`);
  expect(await disk.list(directory)).toEqual(['to']);
  expect(await get(disk, `${directory}/to/f`)).toBe('new');
});

contract('remove takes a tree, and accepts what is missing', async ({ host: { disk }, directory }) => {
  await disk.makeDirectory(`${directory}/a/b`);
  await put(disk, `${directory}/a/b/f`, 'x');
  await disk.remove(`${directory}/a`);
  await disk.remove(`${directory}/a/b`);
  expect(await disk.list(directory)).toEqual([]);
});

contract('an open file outlives its name', async ({ host: { disk }, directory }) => {
  await put(disk, `${directory}/f`, 'abc');
  const file = await disk.open(`${directory}/f`, 'read');
  await disk.rename(`${directory}/f`, `${directory}/g`);
  await disk.remove(`${directory}/g`);
  expect(await file.read(Buffer.alloc(9), 0)).toBe(3);
});

contract('what is missing fails with ENOENT', async ({ host: { disk }, directory }) => {
  const missing = `${directory}/missing`;
  for (const action of [
    () => disk.open(missing, 'read'),
    () => disk.open(`${missing}/f`, 'write'),
    () => disk.list(missing),
    () => disk.rename(missing, `${directory}/f`),
    () => disk.freeBytes(missing),
    () => disk.lock(missing),
  ]) {
    expect(await codeOf(action), String(action)).toBe('ENOENT');
  }
});

contract('a file is not a directory', async ({ host: { disk }, directory }) => {
  await put(disk, `${directory}/f`, '');
  expect(await codeOf(() => disk.list(`${directory}/f`))).toBe('ENOTDIR');
  expect(await codeOf(() => disk.makeDirectory(`${directory}/f`))).toBe('EEXIST');
  expect(await codeOf(() => disk.open(directory, 'write'))).toBe('EISDIR');
});

contract('a file opened to read refuses writes', async ({ host: { disk }, directory }) => {
  await put(disk, `${directory}/f`, 'abc');
  const file = await disk.open(`${directory}/f`, 'read');
  expect(await codeOf(() => file.write([Buffer.from('x')], 0))).not.toBe('succeeded');
  expect(await codeOf(() => file.writeNow(Buffer.from('x'), 0))).not.toBe('succeeded');
  expect(await codeOf(() => file.truncate(0))).not.toBe('succeeded');
  expect(await get(disk, `${directory}/f`)).toBe('abc');
});

contract('a closed file fails with EBADF', async ({ host: { disk }, directory }) => {
  const file = await disk.open(`${directory}/f`, 'write');
  await file.close();
  for (const action of [
    () => file.read(Buffer.alloc(1), 0),
    () => file.write([Buffer.from('x')], 0),
    () => file.writeNow(Buffer.from('x'), 0),
    () => file.sync(),
  ]) {
    expect(await codeOf(action), String(action)).toBe('EBADF');
  }
});

contract('a kill keeps unsynced writes, and allows no more', async ({ host, directory, kill, restart }) => {
  const file = await host.disk.open(`${directory}/f`, 'write');
  file.writeNow(Buffer.from('before'), 0);
  kill();
  // Code that was running when its process died runs on to its next wait.
  file.writeNow(Buffer.from('AFTER!'), 0);
  void file.write([Buffer.from('AFTER!')], 0);
  expect(await get(restart().disk, `${directory}/f`)).toBe('before');
});

for (const name of ['short', 'long'.repeat(40)]) {
  contract(
    `a lock on a ${name.length}-letter directory has one holder`,
    async ({ host: { disk }, directory }) => {
      const locked = `${directory}/${name}`;
      await disk.makeDirectory(locked);
      const first = await disk.lock(locked);
      expect(await codeOf(() => disk.lock(locked))).toBe('ELOCKED');
      expect(await codeOf(() => disk.lock(`${locked}/.`))).toBe('ELOCKED');
      await disk.lock(directory);
      await first.release();
      await disk.lock(locked);
      await first.release();
      expect(await codeOf(() => disk.lock(locked))).toBe('ELOCKED');
    },
  );
}

contract('a lock adds no name to its directory', async ({ host: { disk }, directory }) => {
  await disk.lock(directory);
  expect(await disk.list(directory)).toEqual([]);
});

contract("a dead process's lock is taken over", async ({ host, directory, kill, restart }) => {
  await host.disk.lock(directory);
  kill();
  expect(await codeOf(() => restart().disk.lock(directory))).toBe('succeeded');
});
