import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createNodeHost } from '@lograft/host/node';
import { buildBatch, buildMarker, stampPosition } from '@lograft/protocol';
import { afterAll, expect, test } from 'vitest';
import { dumpFile } from './dump-file.ts';
import { jsonLine, textLine } from './findings.ts';

const host = createNodeHost();
const directory = await mkdtemp(join(tmpdir(), 'lograft-dump-'));
const stem = join(directory, '00000000000000000010');
afterAll(async () => {
  host.close();
  await rm(directory, { recursive: true });
});

function batchAt(offset, timestamp) {
  const batch = buildBatch([
    { key: Buffer.from('k'), value: Buffer.from('v'), headers: [{ key: 'h', value: null }], timestamp },
    { key: null, value: null, timestamp },
  ]);
  stampPosition(batch, offset, 3);
  return batch;
}

const [first, second] = [batchAt(10, 1000), batchAt(12, 2000)];
const log = Buffer.concat([first, second]);
const words = (...values) =>
  Buffer.from(values.map((value) => value.toString(16).padStart(8, '0')).join(''), 'hex');

async function dump(suffix, content, withRecords = false, lineOf = textLine) {
  await writeFile(`${stem}.log`, log);
  await writeFile(stem + suffix, content);
  const result = { lines: [], damage: [] };
  const onDamage = (what) => result.damage.push(what);
  for await (const finding of dumpFile(host.disk, stem + suffix, { withRecords, onDamage }))
    result.lines.push(lineOf(finding, stem + suffix, true));
  return result;
}

test("a segment has Kafka's lines", async () => {
  expect(await dump('.log', first, true)).toEqual({
    lines: [
      'Log starting offset: 10',
      'baseOffset: 10 lastOffset: 11 count: 2 baseSequence: -1 lastSequence: -1 producerId: -1 producerEpoch: -1 ' +
        'partitionLeaderEpoch: 3 isTransactional: false isControl: false deleteHorizonMs: OptionalLong.empty ' +
        `position: 0 CreateTime: 1000 size: 80 magic: 2 compresscodec: none crc: ${first.readUInt32BE(17)} isvalid: true`,
      '| offset: 10 CreateTime: 1000 keySize: 1 valueSize: 1 sequence: -1 headerKeys: [h] key: k payload: v',
      '| offset: 11 CreateTime: 1000 keySize: -1 valueSize: -1 sequence: -1 headerKeys: []',
    ],
    damage: [],
  });
});

test("a marker shows its outcome and its coordinator's epoch, and no contents", async () => {
  const marker = buildMarker(
    { producerId: 7n, producerEpoch: 1, coordinatorEpoch: 4, isCommit: false },
    1000,
  );
  stampPosition(marker, 10, 3);
  expect((await dump('.log', marker, true)).lines.slice(1)).toEqual([
    expect.stringContaining(
      'producerId: 7 producerEpoch: 1 partitionLeaderEpoch: 3 isTransactional: true isControl: true',
    ),
    '| offset: 10 CreateTime: 1000 keySize: 4 valueSize: 6 sequence: -1 headerKeys: [] endTxnMarker: ABORT coordinatorEpoch: 4',
  ]);
  const record = JSON.parse((await dump('.log', marker, true, jsonLine)).lines[2]);
  expect(record).toMatchObject({ endTxnMarker: 'ABORT', coordinatorEpoch: 4 });
  expect(record).not.toHaveProperty('value');
});

test('as JSON, each finding is a line that names its file', async () => {
  const { lines } = await dump('.log', log.subarray(0, -1), true, jsonLine);
  const file = `${stem}.log`;
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    { file, type: 'segment', baseOffset: 10 },
    { file, type: 'batch', baseOffset: 10, count: 2, producerId: '-1', deleteHorizonMs: null, isValid: true },
    { file, type: 'record', offset: 10, key: 'k', value: 'v', headers: [{ key: 'h', value: null }] },
    { file, type: 'record', offset: 11, keySize: -1, key: null, value: null, headers: [] },
    { file, type: 'invalidBytes', position: 80, size: 79 },
  ]);
});

test("the indexes have Kafka's lines too", async () => {
  expect(await dump('.index', words(3, 80))).toEqual({ lines: ['offset: 13 position: 80'], damage: [] });
  expect(await dump('.index', '')).toEqual({ lines: [`${stem}.index is empty.`], damage: [] });
  expect(await dump('.timeindex', words(0, 1000, 1, 0, 2000, 3))).toEqual({
    lines: ['timestamp: 1000 offset: 11', 'timestamp: 2000 offset: 13'],
    damage: [],
  });
});

test.each([
  ['.log', 'no whole batch starts at position 80', log.subarray(0, -1)],
  ['.log', 'position 0 has a wrong CRC', Buffer.from(log).fill(1, 70, 71)],
  ['.log', 'position 80 goes back to offset 10', Buffer.concat([first, first])],
  ['.index', 'no batch at position 79', words(3, 79)],
  ['.index', 'that ends with offset 12', words(2, 80)],
  ['.index', 'middle of an entry', words(3, 80, 5)],
  ['.timeindex', 'has timestamp 1999', words(0, 1999, 3)],
  ['.timeindex', 'timestamp 1000 follows 1000', words(0, 1000, 1, 0, 1000, 1)],
])('damage in a %s: %s', async (suffix, what, content) => {
  expect((await dump(suffix, content)).damage).toEqual([expect.stringContaining(what)]);
});
