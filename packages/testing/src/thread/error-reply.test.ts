import * as protocol from '@lograft/protocol';
import { expect, test } from 'vitest';
import { canFail, errorReply } from './error-reply.ts';

const { decodeRequest, decodeResponse, encodeRequest, encodeResponse, ErrorCode, Fetch, OffsetFetch } =
  protocol;
const CODE = ErrorCode.NOT_COORDINATOR;

const apis = Object.values<unknown>(protocol).filter(
  (each): each is protocol.Api => (each as protocol.Api).response instanceof protocol.Schema,
);

/** A request with one of everything. */
function sample(type) {
  if (type.kind === 'array') return [sample(type.element)];
  if (type.kind === 'struct')
    return Object.fromEntries(
      Object.entries(type.fields as protocol.Fields).map(([name, { spec }]) => [name, sample(spec.type)]),
    );
  const bytes = Buffer.alloc(0);
  return (
    { string: 'it', bool: true, id64: 1n, uuid: protocol.ZERO_UUID, bytes, records: bytes }[type.kind] ?? 1
  );
}

/** What a client of that version reads. */
function refuse(api, version, body) {
  const header = { version, correlationId: 0, clientId: null };
  const request = decodeRequest(api, version, Buffer.concat(encodeRequest(api, header, body)).subarray(4));
  const frame = Buffer.concat(encodeResponse(api, header, errorReply(api, request, 'NOT_COORDINATOR')));
  return decodeResponse(api, version, frame.subarray(4)).body;
}

test.for(apis.filter(canFail))('a refusal of $name carries the error in every version', (api) => {
  const request = sample({ kind: 'struct', fields: api.request.fields });
  for (let version = api.versions.min; version <= api.versions.max; version++) {
    const text = JSON.stringify(refuse(api, version, request), (_, value) =>
      typeof value === 'bigint' ? 0 : value,
    );
    expect(text, `version ${version}`).toContain(`rrorCode":${CODE}`);
  }
});

test('a refusal names what the request named', () => {
  const partitions = [3, 5].map((partition) => ({ partition, fetchOffset: 9, partitionMaxBytes: 1 }));
  const fetch = { maxWaitMs: 0, minBytes: 0, topics: [{ topic: 'orders', partitions }] };
  expect(refuse(Fetch, 11, fetch)).toMatchObject({
    throttleTimeMs: 0,
    errorCode: ErrorCode.NONE,
    responses: [
      {
        topic: 'orders',
        partitions: [3, 5].map((partitionIndex) => ({ partitionIndex, errorCode: CODE, highWatermark: -1 })),
      },
    ],
  });
  const groups = [
    { groupId: 'billing', topics: [{ name: 'orders', partitionIndexes: [0] }] },
    { groupId: 'all', topics: null },
  ];
  expect(refuse(OffsetFetch, 9, { groups }).groups).toMatchObject([
    {
      groupId: 'billing',
      errorCode: CODE,
      topics: [{ name: 'orders', partitions: [{ partitionIndex: 0, committedOffset: -1 }] }],
    },
    { groupId: 'all', errorCode: CODE, topics: [] },
  ]);
});
