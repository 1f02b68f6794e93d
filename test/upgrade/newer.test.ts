// Each kind of file in the committed data, as a later release might have written it.
import { THIS_RELEASE } from '@lograft/metadata';
import { crc32c } from '@lograft/protocol';
import { expect, test } from 'vitest';
import { parseEntry } from '../../packages/ledger/src/internals.fixture.ts';
import { clusterOn, locate, readStored } from './stored-cluster.ts';

const NEWER = 9;
const SEALED_HEADER_BYTES = 10;
const files = readStored(THIS_RELEASE.maxFormat);

/** The end of what a checksum covers is where it comes out right. */
function raiseVersion(bytes: Buffer, at: number): void {
  const isRaft = bytes.toString('ascii', at, at + 4) === 'LGRF';
  const crcAt = at + (isRaft ? 14 : 6);
  const crcUpTo = (end: number) => crc32c(bytes.subarray(crcAt + 4, end), crc32c(bytes.subarray(at, crcAt)));
  let end = at + SEALED_HEADER_BYTES;
  while (end < bytes.length && crcUpTo(end) !== bytes.readUInt32BE(crcAt)) end++;
  bytes.writeUInt16BE(NEWER, at + 4);
  bytes.writeUInt32BE(crcUpTo(end), crcAt);
}

/** Starts every node, and gives why the one with this file stopped. */
async function refusalOf(name: string, bytes: Buffer) {
  const cluster = clusterOn(new Map([...files, [name, bytes]]));
  const { node, path } = locate(cluster, name);
  const failure = node.machine.expectFailure();
  for (const each of cluster.nodes) each.start();
  const message = String(await cluster.run(failure));
  expect(node.machine.disk.read(path)).toEqual(bytes);
  return { message, path };
}

// For each format and each name that it goes by, a node's last such file, since only the newest checkpoint is read.
const samples = new Map<string, { name: string; magic: string }>();
for (const [name, bytes] of files) {
  const magic = /^(?:.{4})?(LG[A-Z]{2})\0/s.exec(bytes.toString('latin1'))?.[1];
  const kind = `${name.replace(/^.*\/[\d-]*/, '')} (${magic})`;
  const isOnSameNode = samples.get(kind)?.name.startsWith(name.slice(0, name.indexOf('/') + 1));
  if (magic !== undefined && isOnSameNode !== false) samples.set(kind, { name, magic });
}

test.each([...samples])('a newer %s is refused by name, and left as it is', async (_, { name, magic }) => {
  const bytes = Buffer.from(files.get(name)!);
  for (let at = bytes.indexOf(magic); at >= 0; at = bytes.indexOf(magic, at + 1)) raiseVersion(bytes, at);
  const { message, path } = await refusalOf(name, bytes);
  expect(message).toContain(`The file ${path} has version ${NEWER}, but this release of Lograft knows only`);
});

test("so is a newer entry in a bookie's journal", async () => {
  const { name } = samples.get('.journal (LGJF)')!;
  const bytes = Buffer.from(files.get(name)!);
  // After the frame's head, and the record's header, which gives the entry's size.
  const entry = bytes.subarray(60 + 48).subarray(0, bytes.readUInt32BE(60 + 4));
  const { ledgerId, entryId } = parseEntry(entry)!;
  entry[4] = NEWER;
  entry.writeUInt32BE(crc32c(entry.subarray(4)));
  expect((await refusalOf(name, bytes)).message).toContain(
    `entry ${entryId} of ledger ${ledgerId} has version ${NEWER}`,
  );
});
