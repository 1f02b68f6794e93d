import { OperatorError } from '@lograft/host';
import { expect, test } from 'vitest';
import { inspectOffsetIndex, inspectSegment, inspectTimeIndex } from './inspect.ts';
import { batchAt, batchesFrom, pathOf, Rig } from './rig.fixture.ts';

async function stopped(batches = batchesFrom(0, 12)) {
  const rig = await Rig.start({ segmentBytes: 600 }, batches);
  await rig.run(rig.store.close());
  rig.machine.kill();
  const { disk } = rig.machine.start();
  const list = async <Item extends object>(items: AsyncIterable<Item>) => {
    const copies = [];
    for await (const item of items) {
      copies.push(
        'bytes' in item ? { ...item, bytes: Buffer.from(item.bytes as Buffer).toString('hex') } : item,
      );
    }
    return copies;
  };
  return { rig, disk, list: <Item extends object>(items: AsyncIterable<Item>) => rig.run(list(items)) };
}

test('a segment shows its batches, a wrong CRC and a torn tail', async () => {
  const { rig, disk, list } = await stopped();
  const path = pathOf(6, '.log');
  rig.drive.flip(path, 190);
  rig.drive.cut(path, 370);
  expect(await list(inspectSegment(disk, path))).toMatchObject([
    { position: 0, header: { baseOffset: 6 }, isCrcValid: true },
    { position: 100, header: { baseOffset: 7 }, isCrcValid: false },
    { position: 200, bytes: batchesFrom(8, 1)[0]!.bytes.toString('hex'), isCrcValid: true },
    { kind: 'torn', position: 300, sizeBytes: 70 },
  ]);
  expect(rig.drive.openFiles).toBe(0);
});

test('a batch larger than the window comes whole', async () => {
  const batch = batchAt(0, { valueBytes: 700_000, fill: 'abcdefg' });
  const { disk, list } = await stopped([batch]);
  expect(await list(inspectSegment(disk, pathOf(0, '.log')))).toMatchObject([
    { bytes: batch.bytes.toString('hex'), isCrcValid: true },
  ]);
});

test('the indexes show absolute offsets, without the zeros that Kafka preallocates', async () => {
  const { rig, disk, list } = await stopped();
  const index = pathOf(6, '.index');
  rig.drive.write(index, Buffer.concat([rig.drive.read(index), Buffer.alloc(800)]));
  expect(await list(inspectOffsetIndex(disk, index))).toEqual([
    { kind: 'entry', offset: 8, position: 200 },
    { kind: 'entry', offset: 10, position: 400 },
  ]);
  rig.drive.cut(pathOf(6, '.timeindex'), 17);
  expect(await list(inspectTimeIndex(disk, pathOf(6, '.timeindex')))).toEqual([
    { kind: 'entry', timestamp: 1008, offset: 8 },
    { kind: 'torn', position: 12, sizeBytes: 5 },
  ]);
  await expect(list(inspectOffsetIndex(disk, '/data/copy.index'))).rejects.toThrow(OperatorError);
});
