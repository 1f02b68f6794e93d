import * as protocol from '@lograft/protocol';
import { type Api, array, defineApi, type Fields, int16, int32, string, struct } from '@lograft/protocol';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { layoutFaults } from './messages/layout.ts';
import { Oracle } from './messages/oracle.ts';
import { wireFaults } from './messages/wire.ts';

const SAMPLES_PER_VERSION = process.env.LOGRAFT_TEST_FULL ? 300 : 40;

const apis = Object.values<unknown>(protocol).filter(
  (value): value is Api =>
    (value as Partial<Api>).request instanceof protocol.Schema && (value as Api).key < protocol.FIRST_OWN_KEY,
);

let oracle: Oracle;
beforeAll(async () => {
  oracle = await Oracle.start();
});
afterAll(() => oracle.stop());

test('the tables cover the versions that clients need', () => {
  expect(Object.fromEntries(apis.map(({ name, versions }) => [name, [versions.min, versions.max]]))).toEqual({
    Produce: [3, 12],
    Fetch: [4, 17],
    ListOffsets: [1, 10],
    Metadata: [0, 13],
    FindCoordinator: [0, 6],
    ApiVersions: [0, 4],
    CreateTopics: [2, 7],
    DeleteTopics: [1, 6],
    InitProducerId: [0, 5],
    OffsetForLeaderEpoch: [2, 4],
    DescribeConfigs: [1, 4],
    ElectLeaders: [0, 2],
    AlterPartitionReassignments: [0, 1],
    ListPartitionReassignments: [0, 0],
    AlterReplicaLogDirs: [1, 2],
    DescribeQuorum: [0, 2],
    DescribeCluster: [0, 2],
    UnregisterBroker: [0, 0],
    AddRaftVoter: [0, 0],
    RemoveRaftVoter: [0, 0],
    OffsetCommit: [2, 9],
    OffsetFetch: [1, 9],
    JoinGroup: [0, 9],
    Heartbeat: [0, 4],
    LeaveGroup: [0, 5],
    SyncGroup: [0, 5],
    DescribeGroups: [0, 6],
    ListGroups: [0, 5],
    DeleteGroups: [0, 2],
    OffsetDelete: [0, 0],
    ConsumerGroupHeartbeat: [0, 1],
    ConsumerGroupDescribe: [0, 1],
    DeleteRecords: [0, 2],
    CreatePartitions: [0, 3],
    AlterConfigs: [0, 2],
    IncrementalAlterConfigs: [0, 1],
    ListConfigResources: [0, 1],
    DescribeLogDirs: [1, 4],
    DescribeProducers: [0, 0],
    DescribeTopicPartitions: [0, 0],
    AddPartitionsToTxn: [0, 3],
    AddOffsetsToTxn: [0, 4],
    EndTxn: [0, 5],
    WriteTxnMarkers: [1, 2],
    TxnOffsetCommit: [0, 5],
    DescribeTransactions: [0, 0],
    ListTransactions: [0, 2],
    DescribeClientQuotas: [0, 1],
    SaslHandshake: [0, 1],
    SaslAuthenticate: [0, 2],
    DescribeUserScramCredentials: [0, 0],
    AlterUserScramCredentials: [0, 0],
    DescribeAcls: [1, 3],
    CreateAcls: [1, 3],
    DeleteAcls: [1, 3],
  });
});

describe.each(apis)('every version of $name', (api) => {
  test("has Kafka's fields, types, tags, nulls and defaults, and no others", async () => {
    expect(await layoutFaults(oracle, api)).toEqual([]);
  });

  test('is written and read as kafka-clients does it, header and all', async () => {
    expect((await wireFaults(oracle, api, SAMPLES_PER_VERSION)).slice(0, 3)).toEqual([]);
  });
});

describe('a table with a deliberate fault is caught', () => {
  const { Fetch, FindCoordinator, InitProducerId } = protocol;

  function withRequest(api: Api, request: Fields, changes: Partial<Api> = {}): Api {
    return defineApi({ ...api, ...changes, request, response: api.response.fields });
  }
  function without(fields: Fields, name: string): Fields {
    return Object.fromEntries(Object.entries(fields).filter(([other]) => other !== name));
  }
  const fetchWith = (request: Fields) => withRequest(Fetch, request, { versions: { min: 14, max: 15 } });
  const fetch = Fetch.request.fields;
  const find = FindCoordinator.request.fields;
  const init = InitProducerId.request.fields;

  test.each([
    {
      fault: 'two fields of one type are swapped',
      api: fetchWith({ replicaId: fetch.replicaId, minBytes: int32, ...without(fetch, 'replicaId') }),
      layout: 'minBytes is int32 at position 1',
      wire: 'the bytes differ',
    },
    {
      fault: 'a field is misnamed',
      api: fetchWith({ ...without(fetch, 'rackId'), rack: string }),
      layout: 'only in Kafka: rackId',
      wire: "unable to locate field 'rackId'",
    },
    {
      fault: 'a field is too wide',
      api: withRequest(InitProducerId, { ...init, producerEpoch: int32.since(3).default(-1) }),
      layout: 'producerEpoch is int32',
      wire: 'the bytes differ',
    },
    {
      fault: 'a field comes a version early',
      api: withRequest(InitProducerId, { ...init, producerEpoch: int16.since(2).default(-1) }),
      layout: 'request v2, only in Lograft: producerEpoch',
      wire: 'request v2, the bytes differ',
    },
    {
      fault: 'an absent field has the wrong default',
      api: withRequest(InitProducerId, { ...init, producerEpoch: int16.since(3) }),
      layout: 'only in Kafka: producerEpoch defaults to -1',
      wire: 'request v0, the values differ',
    },
    {
      fault: 'a null is allowed that Kafka forbids',
      api: withRequest(FindCoordinator, { ...find, coordinatorKeys: array(string).nullable().since(4) }),
      layout: 'only in Lograft: coordinatorKeys is nullable',
      wire: 'Java refuses',
    },
    {
      fault: 'the flexible versions start late',
      api: withRequest(InitProducerId, init, { flexibleFrom: 3 }),
      layout: 'request v2, only in Kafka: is flexible: true',
      wire: 'request v2, the bytes differ',
    },
    {
      fault: 'a tag is wrong',
      api: fetchWith({ ...fetch, clusterId: fetch.clusterId.tag(2) }),
      layout: 'clusterId is string at tag 2',
      wire: 'the bytes differ',
    },
    {
      fault: 'a tagged struct lacks a field',
      api: fetchWith({ ...fetch, replicaState: struct({ replicaId: int32 }).since(15).tag(1) }),
      layout: 'only in Kafka: replicaState.replicaEpoch',
      wire: "unable to locate field 'replicaEpoch'",
    },
  ])('when $fault', async ({ api, layout, wire }) => {
    expect(await layoutFaults(oracle, api)).toContainEqual(expect.stringContaining(layout));
    expect(await wireFaults(oracle, api, 20)).toContainEqual(expect.stringContaining(wire));
  });

  test.each([
    {
      fault: 'a tagged field is missing',
      api: fetchWith(without(fetch, 'clusterId')),
      layout: 'only in Kafka: clusterId is string at tag 0',
    },
    {
      fault: 'a null is forbidden that Kafka allows',
      api: withRequest(InitProducerId, { ...init, transactionalId: string }),
      layout: 'only in Kafka: transactionalId is nullable',
    },
  ])('when $fault, which no generated value shows', async ({ api, layout }) => {
    expect(await layoutFaults(oracle, api)).toContainEqual(expect.stringContaining(layout));
  });
});
