import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { createTopic } from '../support/admin.ts';
import { kafkaTool, run, temporaryDirectory } from '../support/index.ts';
import { CODECS, partitionDirectory, segmentFiles } from '../support/partition-files.ts';
import { useCluster } from '../support/use-cluster.ts';
import { java, librdkafka, type SentRecord } from './clients/index.ts';

const TOPICS = { created: 'CreateTime', appended: 'LogAppendTime' };
const RECORDS_PER_CODEC = 600;
const RECORD_COUNT = RECORDS_PER_CODEC * (CODECS.length + 1);
const EXTENSIONS = ['.log', '.index', '.timeindex'];

const cluster = await useCluster({ nodes: 3 });
const leader = cluster.node(1);
const follower = cluster.node(2);

function records(firstNumber: number): SentRecord[] {
  const startMs = Date.now() - 3_600_000;
  return Array.from({ length: RECORDS_PER_CODEC }, (_, index) => {
    const n = firstNumber + index;
    return {
      partition: 0,
      timestamp: startMs + n * 10 - (n % 11) * 40,
      key: `key-${n}`,
      value: `value ${n} `.repeat(200),
      headers: [['n', `${n}`]],
    };
  });
}

beforeAll(async () => {
  for (const [topic, timestampType] of Object.entries(TOPICS)) {
    const configs = {
      'message.timestamp.type': timestampType,
      'segment.bytes': 1_048_576,
      'index.interval.bytes': 1024,
    };
    await createTopic(cluster, topic, { assignment: [[1, 2, 3]], configs });
    await java.produce(cluster.bootstrapServers, topic, 'none', records(0));
    for (const [index, codec] of CODECS.entries()) {
      const sent = records((index + 1) * RECORDS_PER_CODEC);
      await librdkafka.produce(cluster.bootstrapServers, topic, codec, sent);
    }
  }
});

function filesIn(directories: string[], extensions: string[]) {
  return directories.flatMap((path) => extensions.flatMap((end) => segmentFiles(path, end)));
}

/** The tool exits with 0 whatever it finds, so faults are picked out of what it prints. */
async function dump(directories: string[], flag: string, extensions = EXTENSIONS) {
  const files = filesIn(directories, extensions);
  const command = await kafkaTool('DumpLogSegments', flag, '--files', files.join(','));
  const { exitCode, stdout, stderr } = await run(command);
  // It starts each file expecting offset 0, and so accuses every later segment, Kafka's own too.
  const falseAlarm = /^Non-consecutive offsets in .*?0*(\d+)\.log\n {2}-1 is followed by \1\n(?! )/gm;
  const faults = [
    ...(exitCode === 0 ? [] : [`exit code ${exitCode}`]),
    ...stderr.replace(falseAlarm, '').split('\n').filter(Boolean),
    ...stdout.split('\n').filter((line) => /isvalid: false|invalid bytes/.test(line)),
  ];
  const sections = stdout.split(/^Dumping /m).slice(1);
  return { faults, sections: new Map(files.map((file, index) => [file, sections[index] ?? ''])) };
}

async function expectNoFault(directories: string[]) {
  const { faults, sections } = await dump(directories, '--deep-iteration');
  expect(faults).toEqual([]);
  for (const directory of directories) {
    const dumped = (extension: string) =>
      segmentFiles(directory, extension).map((file) => sections.get(file)!);
    const logs = dumped('.log').join('');
    const all = (pattern: RegExp) => [...logs.matchAll(pattern)].map((match) => match[1]);

    expect(dumped('.log').length).toBeGreaterThan(2);
    expect(all(/^\| offset: (\d+)/gm)).toEqual([...Array(RECORD_COUNT).keys()].map(String));
    expect(new Set(all(/compresscodec: (\w+)/g))).toEqual(new Set(CODECS));
    // An empty index would have no fault either.
    expect(dumped('.index')).toEqual(
      dumped('.log').map(() => expect.stringMatching(/^offset: \d+ position: [1-9]/m)),
    );
    expect(dumped('.timeindex')).toEqual(
      dumped('.log').map(() => expect.stringMatching(/^timestamp: [1-9]\d+ offset: \d+/m)),
    );
  }

  const indexes = ['.index', '.timeindex'];
  expect((await dump(directories, '--verify-index-only', indexes)).faults).toEqual([]);
  const sanity = await dump(directories, '--index-sanity-check', indexes);
  expect(sanity.faults).toEqual([]);
  for (const section of sanity.sections.values()) expect(section).toContain('passed sanity check');
}

describe("Kafka's DumpLogSegments finds no fault in rolled or active segments", () => {
  const directories = Object.keys(TOPICS).flatMap((topic) =>
    [leader, follower].map((node) => partitionDirectory(node, topic)),
  );

  test('of a running leader and follower', () => expectNoFault(directories));

  test('after a recovery from kill -9', async () => {
    await cluster.killAll();
    await cluster.startAll();
    await expectNoFault(directories);
  });

  test('after a clean stop', async () => {
    await leader.stop();
    await follower.stop();
    await expectNoFault(directories);
  });
});

describe('the same check notices, in a damaged copy,', () => {
  const flip = (position: number) => (bytes: Buffer) =>
    bytes.fill(bytes[position]! ^ 1, position, position + 1);
  const secondBatchPosition = (bytes: Buffer) => 12 + bytes.readInt32BE(8);

  test.for([
    ['a flipped bit in a record', '.log', flip(200), /isvalid: false/],
    ['a torn tail', '.log', (bytes: Buffer) => bytes.subarray(0, -5), /invalid bytes/],
    [
      'a wrong base offset',
      '.log',
      (bytes: Buffer) => flip(secondBatchPosition(bytes) + 7)(bytes),
      /Non-consecutive offsets/,
    ],
    ['a wrong offset in the index', '.index', flip(3), /Mismatches in/],
    ['a wrong time in the time index', '.timeindex', flip(7), /timestamp mismatch/],
  ] as const)('%s', async ([, extension, damage, complaint]) => {
    const copy = temporaryDirectory();
    for (const path of filesIn([partitionDirectory(leader, 'created')], EXTENSIONS)) {
      copyFileSync(path, join(copy, basename(path)));
    }
    const file = segmentFiles(copy, extension)[1]!;
    writeFileSync(file, damage(readFileSync(file)));

    const { faults } = await dump([copy], '--deep-iteration', [extension]);
    expect(faults).toContainEqual(expect.stringMatching(complaint));
  });
});
