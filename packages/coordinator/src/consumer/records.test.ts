import { expect, test } from 'vitest';
import { GroupEpochRecord, ProfileRecord, ProgressRecord } from './records.ts';

const topicId = 'wuWAWJAmRRa9XdVVa9I9hg';
const member = { groupId: 'g', memberId: 'm' };
const profile = {
  instanceId: null,
  rackId: null,
  clientId: 'raw',
  clientHost: '/',
  topicNames: ['t'],
  pattern: '',
  rebalanceTimeoutMs: 60_000,
  assignor: null,
};
const PROFILE = '0000 00 00 04726177 022f 020274 01 0000ea60 00';

test.for([
  [
    GroupEpochRecord.record({ groupId: 'g' }, { epoch: 2, topicsHash: -4_782_568_918_878_874_858n }),
    '0003 000167',
    '0000 00000002 01 0008 bda0e6e84c669316',
  ],
  // Kafka would take a member whose record lacks the tag for a classic one.
  [
    ProfileRecord.record(member, { ...profile, classic: null }),
    '0005 000167 00016d',
    `${PROFILE} 01 0001 00`,
  ],
  [
    ProfileRecord.record(member, {
      ...profile,
      classic: { sessionTimeoutMs: 60_000, protocols: [{ name: 'r', metadata: Buffer.from([7]) }] },
    }),
    '0005 000167 00016d',
    `${PROFILE} 01 000c 01 0000ea60 02 0272 0207 00 00`,
  ],
  [
    ProgressRecord.record(member, {
      epoch: 4,
      previousEpoch: 3,
      state: 0,
      assigned: [{ topicId, partitions: [0], epochs: [4] }],
      revoking: [],
    }),
    '0008 000167 00016d',
    '0000 00000004 00000003 00 02 c2e5805890264516bd5dd5556bd23d86 0200000000 01 0005 0200000004 01 00',
  ],
] as const)("record %# has Kafka's layout", ([record, ...hex]) => {
  const [key, value] = hex.map((text) => Buffer.from(text.replaceAll(' ', ''), 'hex'));
  expect(record.type.encode(record)).toEqual({ key, value });
});
