import { ClientError, murmur2 } from '@lograft/client';
import { accepted, partitionLabel, topicLabel } from '@lograft/client/parts';
import { buildBatch, Produce } from '@lograft/protocol';
import * as z from 'zod/mini';
import { type CallTable, defineCall, integer, limit, name, offset, place, text } from '../call.ts';
import type { Client } from '../client.ts';
import type { Bytes, NewRecord, ReplyTo } from '../contract.ts';
import { CallError } from '../failure.ts';
import { readPage, readRecord } from '../records/read.ts';

const MAX_HEADERS = 1000;
const ALL_REPLICAS = -1;
const MAY_BE_STORED = ['NOT_ENOUGH_REPLICAS_AFTER_APPEND', 'NOT_LEADER_OR_FOLLOWER', 'REQUEST_TIMED_OUT'];

/** Node's decoder skips what it does not know, and would store other bytes than were meant. */
const isWellEncoded = ({ encoding, data }: Bytes): boolean =>
  encoding === 'utf8' || Buffer.from(data, 'base64').toString('base64') === data;

const bytes = z
  .strictObject({ encoding: z.enum(['utf8', 'base64']), data: z.string() })
  .check(z.refine(isWellEncoded, 'It is not base64'));

const from = z.union(
  [
    z.enum(['oldest', 'newest', 'tail']),
    z.strictObject({ offset }),
    z.strictObject({ timestamp: offset }),
    z.strictObject({ cursor: z.string() }),
  ],
  'It must be oldest, newest, tail, a cursor, or an offset or a timestamp of 0 or more',
);

const search = z.union(
  [z.strictObject({ key: bytes }), z.strictObject({ text: name })],
  'It must be a key, or a text of 1 to 10,000 characters',
);

export const recordCalls: CallTable<'records' | 'record' | 'produce'> = {
  records: defineCall(
    'records',
    z.strictObject({
      topic: name,
      partition: z.optional(integer(0)),
      from,
      search: z.optional(search),
      limit,
    }),
    (query, client) => readPage(client, query),
    { isLarge: true },
  ),

  record: defineCall('record', z.strictObject({ ...place, offset }), async (wanted, client) => {
    const record = await readRecord(client, wanted);
    if (record !== undefined) return record;
    throw new CallError(
      404,
      'NOT_FOUND',
      `There is no record at offset ${wanted.offset} of ${partitionLabel(wanted)}.`,
    );
  }),

  produce: defineCall(
    'produce',
    z.strictObject({
      topic: name,
      partition: z.optional(integer(0)),
      key: z.nullable(bytes),
      value: z.nullable(bytes),
      headers: z.optional(
        z.array(z.strictObject({ key: text, value: z.nullable(bytes) })).check(z.maxLength(MAX_HEADERS)),
      ),
    }),
    (record, client) => produce(client, record),
    { isChange: true, isLarge: true },
  ),
};

/** A producer for each record would leave its id in the partition. So this is sent again only if it surely failed. */
async function produce({ calls, cluster, host }: Client, record: NewRecord): Promise<ReplyTo<'produce'>> {
  const { topic, headers = [] } = record;
  const decode = (given: Bytes | null): Buffer | null => given && Buffer.from(given.data, given.encoding);
  const key = decode(record.key);
  const batch = buildBatch([
    {
      key,
      value: decode(record.value),
      headers: headers.map((header) => ({ key: header.key, value: decode(header.value) })),
      timestamp: Math.round(host.clock.wallMs()),
    },
  ]);
  const outcome = await calls.read(`write to ${topicLabel(topic)}`, async () => {
    const { length } = (await calls.freshTopic(topic)).partitions;
    const partition =
      record.partition ?? (key ? (murmur2(key) & 0x7fffffff) % length : host.random.below(length));
    const leader = cluster.broker(await cluster.leaderOf({ topic, partition }));
    const topicData = [{ name: topic, partitionData: [{ index: partition, records: batch }] }];
    try {
      const { responses } = await leader.request(Produce, {
        acks: ALL_REPLICAS,
        timeoutMs: calls.brokerTimeoutMs,
        topicData,
      });
      const { baseOffset } = accepted(
        responses[0]?.partitionResponses[0],
        partitionLabel({ topic, partition }),
      );
      return { partition, offset: baseOffset };
    } catch (error) {
      // Even a deposed leader's refusal may come after it has stored the record.
      if (error instanceof ClientError && (error.code !== 'BROKER_UNREACHABLE' || error.isOutcomeUnknown))
        return error;
      throw error;
    }
  });
  if (!(outcome instanceof ClientError)) return outcome;
  const isOutcomeUnknown = outcome.isOutcomeUnknown || MAY_BE_STORED.includes(outcome.code);
  throw new ClientError(outcome.code, outcome.message, { isOutcomeUnknown });
}
