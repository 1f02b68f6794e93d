// A user's TypeScript, which is compiled against the installed package and never run.

export const PRELUDE = `
import { type LograftNode, startNode } from 'lograft';
import { Admin, ClientError, type ConsumedRecord, Consumer, Producer, serializers } from 'lograft/client';
import { type Cluster, startCluster } from 'lograft/testing';

interface Order { total: number }
const bootstrapServers = 'localhost:9092';
const json = serializers.json<Order>();
const plain = new Producer({ bootstrapServers });
const orders = new Producer({ bootstrapServers, valueSerializer: json });
const bytes = new Consumer({ bootstrapServers, topics: ['t'] });
const typed = new Consumer({ bootstrapServers, groupId: 'g', topics: ['t'], valueDeserializer: json });
const admin = new Admin({ bootstrapServers });
declare const error: ClientError;
declare const record: ConsumedRecord;
declare const node: LograftNode;
declare const cluster: Cluster;
`;

/** Each use, and a misuse that differs from it in one way. A type that had decayed to `any` would let that through. */
export const USES_AND_MISUSES = [
  [
    "new Producer({ bootstrapServers, compression: 'zstd' })",
    "new Producer({ bootstrapServers, compression: 'brotli' })",
  ],
  ['new Producer({ bootstrapServers, lingerMs: 5 })', 'new Producer({ bootstrapServers, lingerMS: 5 })'],
  ['new Admin({ bootstrapServers })', 'new Admin({})'],
  ["plain.send({ topic: 't', value: null })", "plain.send({ topic: 't' })"],
  ["plain.send({ topic: 't', value: Buffer.of(1) })", "plain.send({ topic: 't', value: { total: 1 } })"],
  ["orders.send({ topic: 't', value: { total: 1 } })", "orders.send({ topic: 't', value: { total: '1' } })"],
  [
    "(await plain.send({ topic: 't', value: '' })).offset.toFixed()",
    "(await plain.send({ topic: 't', value: '' })).offset.length",
  ],
  [
    'for await (const { value } of bytes) value?.readUInt8()',
    'for await (const { value } of bytes) value.readUInt8()',
  ],
  ['for await (const { value } of typed) value?.total', 'for await (const { value } of typed) value?.price'],
  ['typed.run(({ key }) => key?.readUInt8())', 'typed.run(({ key }) => key?.toUpperCase())'],
  [
    "new Consumer({ bootstrapServers, autoOffsetReset: 'earliest' })",
    "new Consumer({ bootstrapServers, autoOffsetReset: 'first' })",
  ],
  [
    'new Consumer<Buffer, Order>({ bootstrapServers, valueDeserializer: json })',
    'new Consumer<Buffer, Order>({ bootstrapServers })',
  ],
  [
    "(await orders.transaction((tx) => tx.send({ topic: 't', value: { total: 1 } }))).offset",
    "(await orders.transaction((tx) => tx.send({ topic: 't', value: 'text' }))).offset",
  ],
  [
    'typed.run((consumed) => plain.transaction(() => {}, { consumer: typed, consumed }))',
    'typed.run((consumed) => plain.transaction(() => {}, { consumer: admin, consumed }))',
  ],
  ['record.headers[0]?.key', 'record.headers[0]?.name'],
  ["admin.createTopic({ name: 't', partitions: 3 })", "admin.createTopic({ name: 't', partitions: '3' })"],
  ['(await admin.describeTopics())[0]?.partitions', '(await admin.describeTopics())[0]?.leader'],
  ["error.code === 'TOPIC_ALREADY_EXISTS'", "error.code === 'TOPIC_EXISTS'"],
  ["startNode({ settings: { 'node.id': 1 }, logger: console })", "startNode({ 'node.id': 1 })"],
  ['startNode({ logger: undefined })', 'startNode({ logger: { info() {} } })'],
  ['node.bootstrapServers.join(",")', 'node.image'],
  ["startCluster({ topics: [{ name: 't' }] })", "startCluster({ topics: ['t'] })"],
  ["cluster.broker(0).isolateFrom('peers')", "cluster.broker(0).isolateFrom('all')"],
  [
    "(await cluster.records('t'))[0]?.value?.readUInt8()",
    "(await cluster.records('t'))[0]?.value.readUInt8()",
  ],
];
