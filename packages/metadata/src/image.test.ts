import { OperatorError } from '@lograft/host';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Image } from './image.ts';
import { bookie, ledger } from './ledgers/records.fixture.ts';
import { ALL_BROKERS, decodeRecords, Election, encodeRecords, type MetadataRecord } from './records.ts';

const idOf = (number: number) => Buffer.alloc(16, number + 1).toString('base64url');

function broker(id: number, isFenced = false): MetadataRecord {
  const address = { host: `node${id}`, port: 9092 };
  const identity = { id, incarnationId: idOf(id), directoryId: idOf(id), rack: null, diskIgnoresCase: false };
  const addresses = { listeners: [{ name: 'PLAINTEXT', ...address }], peerEndpoint: address };
  return { kind: 'broker', value: { ...identity, ...addresses, epoch: 0, isFenced } };
}

function partition(topicId: string, index: number, leader = 1): MetadataRecord {
  const members = { replicas: [1, 2, 3], isr: [leader], eligible: [2], lastKnownEligible: [3] };
  const epochs = { election: Election.UNCLEAN, leaderEpoch: 4, partitionEpoch: 7 };
  return {
    kind: 'partition',
    value: {
      topicId,
      index,
      ...members,
      leader,
      ...epochs,
      preferredOwner: -1,
      reassignment: null,
      arrivals: [],
    },
  };
}

function topic(id: string, name: string): MetadataRecord[] {
  const settings = [{ name: 'flush.messages', value: '1' }];
  return [
    { kind: 'topic', value: { id, name, settings, isLedger: name.endsWith('1') } },
    partition(id, 0),
    partition(id, 1),
  ];
}

const removal = (id: string): MetadataRecord => ({ kind: 'removeTopic', value: { id } });
const dedicated = (nodeId: number): MetadataRecord => ({ kind: 'dedicatedController', value: { nodeId } });
const defaults = (minInsyncReplicas: string | null): MetadataRecord => ({
  kind: 'clusterDefaults',
  value: { minInsyncReplicas },
});

const settingsOf = (value: number) =>
  value === 0 ? [] : [{ name: 'min.insync.replicas', value: String(value) }];
const ofBroker = (brokerId: number, settings: { name: string; value: string }[]): MetadataRecord => ({
  kind: 'brokerSettings',
  value: { brokerId, settings },
});

function imageOf(records: MetadataRecord[]) {
  const image = new Image();
  image.apply(encodeRecords(records));
  return image;
}

test('a topic is found by id and by name, and its namesake is another topic', () => {
  const image = imageOf(topic(idOf(0), 'orders'));
  expect(image.topicNamed('orders')).toBe(image.topics.get(idOf(0)));
  expect(image.topicNamed('orders')?.settings).toEqual(new Map([['flush.messages', '1']]));
  expect(image.partition(idOf(0), 1)).toEqual(partition(idOf(0), 1).value);

  image.apply(encodeRecords([removal(idOf(0)), ...topic(idOf(1), 'orders')]));
  expect(image.topicNamed('orders')?.id).toBe(idOf(1));
  expect(image.partition(idOf(0), 1)).toBeUndefined();
  expect([0, 1].map((number) => image.wasRemoved(idOf(number)))).toEqual([true, false]);
});

test('live brokers are the registered ones that are not fenced, in order of id', () => {
  const image = imageOf([broker(10), broker(2), broker(3), broker(3, true)]);
  expect(image.liveBrokers().map(({ id }) => id)).toEqual([2, 10]);
  expect([2, 3, 4].map((id) => image.isLive(id))).toEqual([true, false, false]);
});

test('a dedicated controller stops being one when it registers as a broker', () => {
  const image = imageOf([dedicated(1), dedicated(2), broker(2)]);
  expect([1, 2, 3].map((id) => image.isDedicatedController(id))).toEqual([true, false, false]);
});

test('each change of a topic is reported once, and a new default changes them all', () => {
  const image = imageOf([...topic(idOf(0), 'a'), ...topic(idOf(1), 'b'), ...topic(idOf(2), 'c')]);
  const changedBy = (...records: MetadataRecord[]) => {
    image.apply(encodeRecords(records));
    return [...image.takeChangedTopicIds()];
  };
  expect(changedBy()).toEqual([idOf(0), idOf(1), idOf(2)]);
  expect(changedBy(broker(1))).toEqual([]);
  expect(changedBy(partition(idOf(1), 0, 2))).toEqual([idOf(1)]);
  expect(changedBy(removal(idOf(0)))).toEqual([idOf(0)]);
  expect(changedBy(defaults('2'))).toEqual([idOf(1), idOf(2)]);
  expect(changedBy({ kind: 'topicSettings', value: { id: idOf(2), settings: [] } })).toEqual([idOf(2)]);
  expect(changedBy(ofBroker(1, []))).toEqual([idOf(1), idOf(2)]);
});

test("a broker's own settings outrank the cluster's, and those the ones that it started with", () => {
  const named = (value: string, ...names: string[]) => names.map((name) => ({ name, value }));
  const image = imageOf([ofBroker(1, named('own', 'a')), ofBroker(ALL_BROKERS, named('cluster', 'a', 'b'))]);
  const settings = new Map(['a', 'b', 'c'].map((name) => [name, 'started']));
  expect([...image.effectiveSettings({ nodeId: 1, settings }).values()]).toEqual([
    'own',
    'cluster',
    'started',
  ]);
  expect([...image.effectiveSettings({ nodeId: 2, settings }).values()]).toEqual([
    'cluster',
    'cluster',
    'started',
  ]);
});

test('restoring a snapshot reports the topics that it removes as well as those that it holds', () => {
  const image = imageOf(topic(idOf(0), 'orders'));
  image.takeChangedTopicIds();
  image.restore(imageOf(topic(idOf(1), 'orders')).snapshot());
  expect(image.takeChangedTopicIds()).toEqual(new Set([idOf(0), idOf(1)]));
});

test('a snapshot and the records after it build the same image as all the records, whatever it replaces', () => {
  const steps = fc.array(fc.tuple(fc.nat(13), fc.nat(3)), { minLength: 20, maxLength: 80, size: 'max' });
  const property = fc.property(steps, fc.nat(80), fc.nat(80), (drawn, snapshotAt, staleAt) => {
    const whole = new Image();
    const entries = drawn.map(([kind, choice], position) => {
      const existing = whole.topicNamed(`topic${choice}`)?.id;
      const created = topic(idOf(position), `topic${choice}`);
      const { nextId, byId } = whole.ledgers;
      const old = [...byId.values()].at(choice);
      const options: MetadataRecord[][] = [
        [broker(choice, position % 2 === 0)],
        existing ? [removal(existing)] : created,
        existing ? [partition(existing, position % 2, choice)] : created,
        [{ kind: 'producerIds', value: { nextProducerId: 2n ** 60n + BigInt(position) } }],
        [defaults(choice === 0 ? null : String(choice))],
        [dedicated(choice)],
        existing
          ? [{ kind: 'topicSettings', value: { id: existing, settings: settingsOf(position % 3) } }]
          : created,
        [ofBroker(choice - 1, settingsOf(position % 3))],
        [{ kind: 'groupSettings', value: { groupId: `group${choice}`, settings: settingsOf(position % 3) } }],
        [bookie(choice, { freeBytes: position })],
        existing ? [ledger(nextId, existing, { index: position % 2 })] : created,
        old ? [{ kind: 'ledger', value: { ...old, version: position } }] : [],
        old ? [{ kind: 'removeLedger', value: { id: old.id } }] : [],
        existing
          ? [{ kind: 'chainStart', value: { topicId: existing, index: 0, startOffset: position } }]
          : created,
      ];
      whole.apply(encodeRecords(options[kind]!));
      return options[kind]!;
    });

    const rebuilt = imageOf(entries.slice(0, staleAt).flat());
    rebuilt.restore(imageOf(entries.slice(0, snapshotAt).flat()).snapshot());
    rebuilt.apply(encodeRecords(entries.slice(snapshotAt).flat()));
    for (const image of [whole, rebuilt]) image.takeChangedTopicIds();
    // The revisions are each node's own.
    rebuilt.users['changeCount'] = whole.users.revision;
    rebuilt.ledgers['changeCount'] = whole.ledgers.revision;
    expect(rebuilt).toEqual(whole);
    expect(rebuilt.snapshot()).toEqual(whole.snapshot());
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test('the number of each kind of record on disk never changes', () => {
  const [created, placed] = topic(idOf(0), 'orders');
  const producerIds: MetadataRecord = { kind: 'producerIds', value: { nextProducerId: 0n } };
  const records = [broker(1), created!, removal(idOf(0)), placed!, producerIds, defaults(null), dedicated(1)];
  expect(records.map((record) => encodeRecords([record])[0])).toEqual([0, 1, 2, 3, 4, 5, 6]);
});

test.each([
  ['kind', [99, 0], /has a record of kind 99, but this release of Lograft knows only kinds 0 to \d+: run/],
  [
    'version',
    [0, 99],
    /has a broker record of version 99, but this release of Lograft knows only version 0: run/,
  ],
])('a record of an unknown %s is refused, with the whole of its entry', (_, prefix, message) => {
  const image = imageOf([broker(1)]);
  const entry = Buffer.concat([encodeRecords([broker(2)]), Buffer.from(prefix)]);
  expect(() => image.apply(entry)).toThrow(OperatorError);
  expect(() => image.restore(entry)).toThrow(message);
  expect([...image.brokers.keys()]).toEqual([1]);
});

test('a ledger counts as deleted only by an image that has known it, and goes with its topic', () => {
  const image = imageOf([...topic(idOf(0), 'a'), ledger(0, idOf(0)), ledger(1, idOf(0))]);
  const deleted = () => [0, 1, 2].filter((id) => image.ledgers.wasDeleted(id));
  image.apply(encodeRecords([{ kind: 'removeLedger', value: { id: 1 } }]));
  expect(deleted()).toEqual([1]);
  image.apply(encodeRecords([removal(idOf(0))]));
  image.restore(image.snapshot());
  expect(deleted()).toEqual([0, 1]);
  expect(image.ledgers.chain(idOf(0), 0).ledgers).toEqual([]);
});

test.each([
  ['an id that was used before', ledger(0, idOf(0))],
  ['another partition than it had', ledger(1, idOf(0), { index: 1 })],
  ['no fragment', ledger(2, idOf(0), { fragments: [] })],
  ['an ensemble of another size', ledger(2, idOf(0), { ensembleSize: 4 })],
  ['quorums out of order', ledger(2, idOf(0), { writeQuorum: 2 ** 30 })],
])('a ledger with %s is refused as damage', (_, record) => {
  const image = imageOf([...topic(idOf(0), 'a'), ledger(1, idOf(0))]);
  expect(() => image.apply(encodeRecords([record]))).toThrow(
    /is damaged: a record names an impossible ledger/,
  );
});

test('a record about a topic that does not exist is refused as damage', () => {
  expect(() => imageOf([partition(idOf(0), 0)])).toThrow(/is damaged: a record names the unknown topic/);
});

test('a partition that has never moved keeps the bytes that it had before moves existed', () => {
  const members = '04 00000001 00000002 00000003  02 00000001  02 00000002  02 00000003';
  const rest = `00000001 0${Election.UNCLEAN} 00000004 00000007 ffffffff 00`;
  const bytes = Buffer.from(
    `03 00 ${'01'.repeat(16)} 00000000 ${members} ${rest}`.replaceAll(' ', ''),
    'hex',
  );
  const [record] = decodeRecords(bytes);
  expect(record).toEqual(partition(idOf(0), 0));
  expect(encodeRecords([record!])).toEqual(bytes);
});
