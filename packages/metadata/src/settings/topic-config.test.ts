import { describe, expect, test } from 'vitest';
import {
  checkTopicSettings,
  describeTopicSettings,
  faultIn,
  resolveTopicConfig,
  topicSettings,
} from './index.ts';

const settings = (given = {}) => new Map<string, string>(Object.entries(given));
const check = (given) =>
  checkTopicSettings(Object.entries<string>(given).map(([name, value]) => ({ name, value })));

describe('checking', () => {
  test('every default passes its own check', () => {
    const all = topicSettings.flatMap((setting) => [setting, ...setting.twins.map((twin) => twin.setting)]);
    const faults = all
      .filter((each) => each.defaultText !== null)
      .map((each) => faultIn(each, each.defaultText!));
    expect(new Set(faults)).toEqual(new Set([undefined]));
  });

  test('what Kafka Streams sets is kept as given, and what has no effect is named', () => {
    const given = {
      'segment.bytes': '52428800',
      'cleanup.policy': 'compact, delete',
      'retention.ms': '-1',
      'min.compaction.lag.ms': '9223372036854775807',
      'message.timestamp.type': 'CreateTime',
      preallocate: 'false',
    };
    expect(check(given)).toEqual({
      ok: true,
      settings: settings(given),
      withoutEffect: ['preallocate'],
    });
  });

  test.each([
    [{ 'segment.byte': '1' }, 'Unknown topic config name: "segment.byte"; did you mean segment.bytes?'],
    [{ 'log.roll.ms': '1' }, "that is a node's name for segment.ms"],
    [{ 'bad\nname': '1' }, '"bad\\nname"'],
    [{ 'flush.ms': null }, 'Null value not supported for topic configs: flush.ms'],
    [{ 'segment.bytes': '1048575' }, 'from 1048576 to 2147483647, not "1048575"'],
    [{ 'segment.bytes': '2147483648' }, 'from 1048576 to 2147483647'],
    [{ 'retention.ms': '9223372036854775808' }, 'to 9223372036854775807'],
    [{ 'retention.ms': '1e3' }, 'a whole number'],
    [{ 'retention.ms': '' }, 'a whole number'],
    [{ 'min.cleanable.dirty.ratio': '1.5' }, 'a number from 0 to 1'],
    [{ 'message.timestamp.type': 'logappendtime' }, 'did you mean LogAppendTime?'],
    [{ 'cleanup.policy': 'delete,compcat' }, 'did you mean compact?'],
    [{ 'unclean.leader.election.enable': 'ture' }, 'did you mean true?'],
    [{ 'compression.gzip.level': '0' }, 'from 1 to 9, or -1'],
    [{ 'leader.replication.throttled.replicas': '0:1,x' }, 'partition:broker'],
    [{ 'leader.replication.throttled.replicas': '0:1,'.repeat(10_000) }, 'longer than 32767'],
    [{ 'remote.storage.enable': 'true' }, 'no tiered storage'],
    [{ 'min.compaction.lag.ms': '2', 'max.compaction.lag.ms': '1' }, 'must not exceed'],
  ])('refusal %# names its cause', (given, cause) => {
    expect(check(given)).toEqual({ ok: false, message: expect.stringContaining(cause) });
  });

  test('a refused setting passes with its default', () => {
    expect(check({ 'remote.storage.enable': 'FALSE' }).ok).toBe(true);
  });
});

describe('resolving', () => {
  test('defaults', () => {
    expect(resolveTopicConfig(settings(), settings())).toEqual({
      segmentBytes: 2 ** 30,
      segmentMs: 7 * 24 * 3_600_000,
      segmentJitterMs: 0,
      indexIntervalBytes: 4096,
      segmentIndexBytes: 10 * 2 ** 20,
      flushMs: Number.MAX_SAFE_INTEGER,
      flushMessages: Number.MAX_SAFE_INTEGER,
      maxMessageBytes: 1_048_588,
      maxDecompressedBytes: 128 * 2 ** 20,
      timestampBeforeMaxMs: Number.MAX_SAFE_INTEGER,
      timestampAfterMaxMs: 3_600_000,
      timestampType: 'CreateTime',
      compact: false,
      deletes: true,
      retentionMs: 7 * 24 * 3_600_000,
      retentionBytes: Number.MAX_SAFE_INTEGER,
      deleteRetentionMs: 24 * 3_600_000,
      minCleanableDirtyRatio: 0.5,
      minCompactionLagMs: 0,
      maxCompactionLagMs: Number.MAX_SAFE_INTEGER,
      uncleanLeaderElection: false,
      minInsyncReplicas: undefined,
      isLedgerWanted: false,
      ledgerQuorums: { ensembleSize: undefined, writeQuorum: undefined, ackQuorum: undefined },
      ledgerMaxEntries: 1_000_000,
      ledgerMaxBytes: 2 ** 30,
      ledgerRollMs: 24 * 3_600_000,
    });
  });

  test.each([
    [{}, { 'log.roll.hours': '2' }, 7_200_000],
    [{}, { 'log.roll.hours': '2', 'log.roll.ms': '5' }, 5],
    [{ 'segment.ms': ' 9 ' }, { 'log.roll.hours': '2', 'log.roll.ms': '5' }, 9],
  ])('topic %j on node %j rolls after %d ms', (topic, node, segmentMs) => {
    expect(resolveTopicConfig(settings(topic), settings(node)).segmentMs).toBe(segmentMs);
  });

  test("a node's settings reach its topics, but for min.insync.replicas", () => {
    const node = settings({
      'log.cleanup.policy': 'delete,compact',
      'unclean.leader.election.enable': 'TRUE',
      'log.message.timestamp.type': 'LogAppendTime',
      'min.insync.replicas': '3',
    });
    expect(resolveTopicConfig(settings({ 'internal.segment.bytes': '100' }), node)).toMatchObject({
      compact: true,
      uncleanLeaderElection: true,
      timestampType: 'LogAppendTime',
      minInsyncReplicas: undefined,
      segmentBytes: 100,
    });
    expect(resolveTopicConfig(settings({ 'min.insync.replicas': '2' }), node).minInsyncReplicas).toBe(2);
  });
});

describe('describing', () => {
  const entry = (name, topic, node = {}) =>
    describeTopicSettings(
      settings(topic),
      { broker: settings(), cluster: settings(), started: settings(node) },
      2,
    ).find((each) => each.name === name);

  test("a value set on the topic has the topic's source even if it is the default, and synonyms in order", () => {
    expect(entry('segment.ms', { 'segment.ms': '604800000' }, { 'log.roll.ms': '1' })).toMatchObject({
      value: '604800000',
      source: 1,
      type: 5,
      synonyms: [
        { name: 'segment.ms', value: '604800000', source: 1 },
        { name: 'log.roll.ms', value: '1', source: 4 },
        { name: 'log.roll.hours', value: '168', source: 5 },
      ],
    });
  });

  test.each([
    ['retention.ms', {}, { 'log.retention.minutes': '2' }, '120000', 5],
    ['retention.ms', {}, { 'log.retention.hours': '-1' }, '-1', 5],
    ['flush.ms', {}, {}, '9223372036854775807', 5],
    ['flush.ms', { 'flush.ms': '9223372036854775806' }, {}, '9223372036854775806', 1],
    ['cleanup.policy', { 'cleanup.policy': ' compact , delete' }, {}, 'compact,delete', 1],
    ['preallocate', { preallocate: 'TRUE' }, {}, 'true', 1],
    ['min.insync.replicas', {}, {}, '2', 5],
    ['min.insync.replicas', {}, { 'min.insync.replicas': '3' }, '3', 4],
  ])('%s of topic %j on node %j', (name, topic, node, value, source) => {
    expect(entry(name, topic, node)).toMatchObject({ value, source });
  });

  test('a setting without effect says so, and the one for tests shows only when set', () => {
    expect(entry('preallocate', {})?.documentation).toMatch(/^Without effect: /);
    expect(entry('internal.segment.bytes', {})).toBeUndefined();
    expect(entry('internal.segment.bytes', { 'internal.segment.bytes': '100' })?.value).toBe('100');
  });
});
