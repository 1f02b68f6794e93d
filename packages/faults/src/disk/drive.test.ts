import type { Disk, File } from '@lograft/host';
import { describe, expect, test } from 'vitest';
import { World } from '../world.ts';

/** A running machine whose disk durably holds `/d/f`, open to write. */
async function setUp(seed = 1) {
  const world = new World(seed);
  const machine = world.machine('a');
  machine.disk.write('/d/f', Buffer.from('old'));
  const { disk } = machine.start();
  const file = await world.run(disk.open('/d/f', 'write'));
  const text = (path = '/d/f') => machine.disk.read(path).toString();
  return { world, machine, drive: machine.disk, disk, file, text };
}

/** Everything that a story leaves behind, over many seeds. */
async function outcomes(story: (scene: Awaited<ReturnType<typeof setUp>>) => Promise<string> | string) {
  const seen = new Set<string>();
  for (let seed = 1; seed <= 200; seed++) seen.add(await story(await setUp(seed)));
  return [...seen].sort();
}

describe('a power cut', () => {
  test('keeps what was synced, and any prefix of an append', async () => {
    const seen = await outcomes(async ({ world, machine, file, text }) => {
      file.writeNow(Buffer.from('+'), 3);
      await world.run(file.sync());
      file.writeNow(Buffer.from('new'), 4);
      machine.powerCut();
      return text();
    });
    expect(seen).toEqual(['old+', 'old+n', 'old+ne', 'old+new']);
  });

  test('can keep a later sector and lose an earlier one', async () => {
    const seen = await outcomes(({ machine, file, text }) => {
      file.writeNow(Buffer.alloc(1021, 'x'), 3);
      machine.powerCut();
      return text();
    });
    expect(seen).toContain(`old${'\0'.repeat(509)}${'x'.repeat(512)}`);
  });

  test('can undo a truncation', async () => {
    const seen = await outcomes(async ({ world, machine, file, text }) => {
      await world.run(file.truncate(1));
      machine.powerCut();
      return text();
    });
    expect(seen).toEqual(['o', 'old']);
  });

  test('loses a write that finished after the sync began', async () => {
    const { world, machine, file, text } = await setUp();
    const synced = file.sync();
    file.writeNow(Buffer.from('late'), 3);
    await world.run(synced);
    machine.powerCut('lose-unsynced');
    expect(text()).toBe('old');
  });

  test('loses what an earlier, killed process never synced', async () => {
    const { machine, file, text } = await setUp();
    file.writeNow(Buffer.from('new'), 3);
    machine.kill();
    expect(text()).toBe('oldnew');
    machine.powerCut('lose-unsynced');
    expect(text()).toBe('old');
  });

  test('loses a synced file unless every directory above it was synced', async () => {
    for (const synced of [['/d'], ['/d/e'], ['/d', '/d/e']]) {
      const { world, machine, drive, disk } = await setUp();
      await world.run(disk.makeDirectory('/d/e'));
      await world.run(disk.open('/d/e/g', 'write').then((file) => file.sync()));
      for (const directory of synced) await world.run(disk.syncDirectory(directory));
      machine.powerCut('lose-unsynced');
      expect(drive.exists('/d/e/g')).toBe(synced.length === 2);
    }
  });

  const replace = async (disk: Disk, sync: { file: boolean; directory: boolean }) => {
    const file = await disk.open('/d/next', 'write');
    await file.write([Buffer.from('NEW')], 0);
    if (sync.file) await file.sync();
    await disk.rename('/d/next', '/d/f');
    if (sync.directory) await disk.syncDirectory('/d');
  };
  test.each([
    [{ file: true, directory: true }, ['NEW']],
    [{ file: true, directory: false }, ['NEW', 'old']],
    [{ file: false, directory: true }, ['', 'N', 'NE', 'NEW']],
  ])('after a replacement by rename that synced %o leaves %j', async (sync, expected) => {
    const seen = await outcomes(async ({ world, machine, disk, text }) => {
      await world.run(replace(disk, sync));
      machine.powerCut();
      return text();
    });
    expect(seen).toEqual(expected);
  });

  test('leaves a file that was renamed twice under exactly one name', async () => {
    const seen = await outcomes(async ({ world, machine, drive, disk }) => {
      await world.run(disk.rename('/d/f', '/d/g').then(() => disk.rename('/d/g', '/d/h')));
      machine.powerCut();
      return drive.list('/d').join();
    });
    expect(seen).toEqual(['f', 'g', 'h']);
  });

  test('keeps a move whose new directory was synced, and what led to it', async () => {
    const seen = await outcomes(async ({ world, machine, drive, disk }) => {
      await world.run(disk.rename('/d/f', '/d/g').then(() => disk.rename('/d/g', '/h')));
      await world.run(disk.syncDirectory('/'));
      machine.powerCut();
      return [...drive.list('/'), ...drive.list('/d')].join();
    });
    expect(seen).toEqual(['d,h']);
  });

  test('can bring back one removed file and not the one before it', async () => {
    const seen = await outcomes(async ({ world, machine, drive, disk }) => {
      drive.write('/d/g', Buffer.of());
      await world.run(disk.remove('/d/f').then(() => disk.remove('/d/g')));
      machine.powerCut();
      return drive.list('/d').join();
    });
    expect(seen).toEqual(['', 'f', 'f,g', 'g']);
  });
});

describe('a kill', () => {
  test('leaves any prefix of a write in flight', async () => {
    const seen = await outcomes(({ machine, file, text }) => {
      void file.write([Buffer.from('ab')], 3);
      machine.kill();
      return text();
    });
    expect(seen).toEqual(['old', 'olda', 'oldab']);
  });

  test('leaves any part of a tree being removed', async () => {
    const seen = await outcomes(({ machine, drive, disk }) => {
      drive.write('/d/g', Buffer.of());
      void disk.remove('/d');
      machine.kill();
      return drive.exists('/d') ? drive.list('/d').join() : 'gone';
    });
    expect(seen).toEqual(['', 'f,g', 'g', 'gone']);
  });

  test('leaves no file open, even one being opened or closed', async () => {
    const seen = await outcomes(({ machine, drive, disk, file }) => {
      void disk.open('/d/g', 'write');
      void file.close();
      machine.kill();
      return String(drive.openFiles);
    });
    expect(seen).toEqual(['0']);
  });
});

describe('faults', () => {
  test('a full disk stores what fits, allows overwrites, and has room again after a removal', async () => {
    const { world, drive, disk, file, text } = await setUp();
    drive.write('/ballast', Buffer.alloc(10));
    drive.limitSpace(2);
    await expect(world.run(file.write([Buffer.from('abcd')], 3))).rejects.toMatchObject({ code: 'ENOSPC' });
    expect(() => file.writeNow(Buffer.from('c'), 5)).toThrow('ENOSPC');
    file.writeNow(Buffer.from('O'), 0);
    expect(text()).toBe('Oldab');
    await world.run(disk.remove('/ballast'));
    expect(await world.run(disk.freeBytes('/d'))).toBe(10);
  });

  test('a failed write stores a prefix, and only the planned one fails', async () => {
    const seen = await outcomes(({ drive, file, text }) => {
      drive.failNext('write', { pathSuffix: '.other' });
      drive.failNext('write', { pathSuffix: '/f' });
      expect(() => file.writeNow(Buffer.from('abc'), 3)).toThrow('EIO');
      file.writeNow(Buffer.from('O'), 0);
      return text();
    });
    expect(seen).toEqual(['Old', 'Olda', 'Oldab']);
  });

  test('a sync retried after a failure succeeds without storing anything', async () => {
    const { world, machine, drive, file, text } = await setUp();
    file.writeNow(Buffer.from('new'), 3);
    drive.failNext('sync');
    await expect(world.run(file.sync())).rejects.toMatchObject({ name: 'DiskError', code: 'EIO' });
    await world.run(file.sync());
    expect(text()).toBe('oldnew');
    machine.powerCut();
    expect(text()).toBe('old');
  });

  test('a stall holds the operations it names until it is healed', async () => {
    const { world, drive, file } = await setUp();
    drive.stall('sync');
    const synced = file.sync();
    expect(await world.run(file.size())).toBe(3);
    await expect(world.run(synced)).rejects.toThrow('deadlock');
    drive.heal();
    await world.run(synced);
  });

  test('damage survives a sync and a power cut, and a wipe leaves nothing', async () => {
    const { world, machine, drive, file, text } = await setUp();
    drive.cut('/d/f', 2);
    file.writeNow(Buffer.from('x'), 2);
    drive.flip('/d/f', 0, 0x20);
    drive.flip('/d/f', 2, 0x20);
    await world.run(file.sync());
    machine.powerCut();
    expect(text()).toBe('OlX');
    expect(() => drive.flip('/d/f', 3)).toThrow('no byte at 3');
    machine.wipe();
    expect(await world.run(machine.start().disk.list('/'))).toEqual([]);
  });
});

describe('misuse', () => {
  test('a buffer reused before its write settles is stored as it is then', async () => {
    const { world, file, text } = await setUp();
    const bytes = Buffer.from('new');
    const written = file.write([bytes], 0);
    bytes.fill('?');
    await world.run(written);
    expect(text()).toBe('???');
  });

  test.each([
    ['closed with I/O in flight', (file: File) => void file.close()],
    ['written with a write in flight', (file: File) => file.writeNow(Buffer.of(1), 0)],
  ])('a file %s fails the run', async (reason, misuse) => {
    const { world, file } = await setUp();
    void file.write([Buffer.of(1)], 0);
    misuse(file);
    await expect(world.advance(10)).rejects.toThrow(`"/d/f" was ${reason}`);
  });

  test('open files are counted', async () => {
    const { world, drive, disk, file } = await setUp();
    await world.run(disk.open('/d/f', 'read'));
    expect(drive.openFiles).toBe(2);
    await world.run(file.close());
    expect(drive.openFiles).toBe(1);
  });
});

test('a file knows which bits were flipped, until they are overwritten or cut off', () => {
  const { disk } = new World(1).machine('a');
  disk.write('/file', Buffer.from('abcd'));
  const file = disk.tree.file('/file');
  disk.flip('/file', 0, 0x20);
  disk.flip('/file', 3, 0x20);
  expect([String(file.bytes), String(file.undamagedBytes)]).toEqual(['AbcD', 'abcd']);
  file.write(Buffer.from('Ab'), 0);
  expect(String(file.undamagedBytes), 'after writing back what was read').toBe('abcd');
  file.write(Buffer.from('x'), 0);
  expect([String(file.undamagedBytes), file.isDamaged]).toEqual(['xbcd', true]);
  disk.cut('/file', 3);
  expect(file.isDamaged).toBe(false);
});

test('on a disk of limited speed, a sync waits for all that was written before it', async () => {
  const { world, drive, file } = await setUp();
  drive.bytesPerMs = 10;
  drive.syncLatency = { minMs: 1, maxMs: 1 };
  const startMs = world.nowMs;
  file.writeNow(Buffer.alloc(300), 0);
  file.writeNow(Buffer.alloc(200), 300);
  await world.run(file.sync());
  expect(world.nowMs - startMs).toBeCloseTo(51);
  await world.run(file.sync());
  expect(world.nowMs - startMs).toBeCloseTo(52);
});
