// The newest committed data must hold every kind of thing that this release writes. When one of these fails, have
// `life.ts` make the new kind and `open.test.ts` look for it, and run `npm run generate:data`.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '@lograft/coordinator';
import { encodeRecords, THIS_RELEASE } from '@lograft/metadata';
import { METADATA_TOPIC, readRecords } from '@lograft/protocol';
import { expect, test } from 'vitest';
import {
  GROUP_RECORD_TYPES,
  TRANSACTION_RECORD_TYPES,
} from '../../packages/coordinator/src/internals.fixture.ts';
import { decodeRecords, KINDS } from '../../packages/metadata/src/internals.fixture.ts';
import { LogFile } from '../../packages/raft/src/internals.fixture.ts';
import { REPOSITORY_ROOT } from '../support/cache.ts';
import { liveALife } from './life.ts';
import { clusterOn, type Files, readStored } from './stored-cluster.ts';

const files = readStored(THIS_RELEASE.maxFormat);

function sources(): string[] {
  const packages = join(REPOSITORY_ROOT, 'packages');
  return readdirSync(packages).flatMap((name) =>
    readdirSync(join(packages, name, 'src'), { recursive: true, encoding: 'utf8' })
      .filter((path) => /(?<!\.test|\.fixture)\.ts$/.test(path))
      .map((path) => readFileSync(join(packages, name, 'src', path), 'utf8')),
  );
}

/** The names of those that hold something, without their offsets and ids. */
function kindsOf(found: Files): string[] {
  const names = [...found].flatMap(([path, bytes]) => (bytes.length > 0 ? path.split('/').at(-1)! : []));
  return [...new Set(names.map((name) => name.replace(/^[\d-]+/, '*')))].filter(
    (name) => !name.endsWith('.tmp'),
  );
}

test('it has every format that the source declares, in its newest version', () => {
  const declarations = /(?:magic: |MAGIC = )'(\w{4})'(?:, version: |;\nconst FORMAT_VERSION = )?(\d*)/g;
  const declared = sources().flatMap((text) => [...text.matchAll(declarations)]);
  expect(declared.length).toBeGreaterThanOrEqual(13);
  const missing = declared.filter(([, magic, version]) => {
    const head = Buffer.concat([Buffer.from(magic!), Buffer.of(0, Number(version))]);
    return ![...files.values()].some((bytes) => bytes.includes(head));
  });
  expect(missing.map(([declaration]) => declaration)).toEqual([]);
});

test('it has every kind of file that nodes leave behind today', async () => {
  expect(kindsOf(files)).toEqual(expect.arrayContaining(kindsOf(await liveALife())));
});

test('it has every kind of metadata record, as it is written today', async () => {
  const cluster = clusterOn(files);
  const kinds = new Set<string>();
  let voterChangeCount = 0;
  for (const { machine, config } of cluster.nodes) {
    const { state } = (await cluster.run(
      LogFile.open(machine.start(), `${config.directory}/${METADATA_TOPIC}`),
    ))!;
    voterChangeCount += state.entries.filter(({ voters }) => voters !== null).length;
    for (const bytes of [state.snapshot.state, ...state.entries.flatMap(({ command }) => command ?? [])]) {
      const records = decodeRecords(bytes, { check() {} });
      expect(encodeRecords(records).toString('hex')).toBe(bytes.toString('hex'));
      for (const { kind } of records) kinds.add(kind);
    }
  }
  expect(KINDS.filter((kind) => !kinds.has(kind))).toEqual([]);
  expect(voterChangeCount).toBeGreaterThan(0);
});

test.each([
  [OFFSETS_TOPIC, GROUP_RECORD_TYPES],
  [TRANSACTIONS_TOPIC, TRANSACTION_RECORD_TYPES],
])('it has every type of record of %s, as it is written today', (topic, types) => {
  const batches = clusterOn(files).node(1).batches(topic);
  const found = new Set<number>();
  for (const { bytes } of batches.filter(({ header }) => !header.isControl)) {
    for (const { key, value } of readRecords(bytes)) {
      const type = types.get(key!.readInt16BE())!;
      expect(type.encode(type.decode({ key: key!, value }))).toEqual({ key, value });
      if (value !== null) found.add(type.id);
    }
  }
  expect([...types.keys()].filter((id) => !found.has(id))).toEqual([]);
});
