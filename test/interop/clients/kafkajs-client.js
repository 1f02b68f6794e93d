// Drives KafkaJS. It has only `produce`, as described in index.ts: its consumer is in ../groups.
import { text } from 'node:stream/consumers';
import * as zstd from '@bokuweb/zstd-wasm';
import kafkajs from 'kafkajs';
import snappyCodec from 'kafkajs-snappy';
import lz4 from 'lz4-napi';

const { CompressionCodecs, CompressionTypes, Kafka, logLevel, Partitioners } = kafkajs;
const { GZIP, LZ4, None, Snappy, ZSTD } = CompressionTypes;
const RECORDS_PER_SEND = 150;

// Only gzip is built in. The usual lz4 and zstd plug-ins compile C++, so these two stand in.
await zstd.init();
const codecOf = (compress) => () => ({ compress: ({ buffer }) => Buffer.from(compress(buffer)) });
CompressionCodecs[Snappy] = snappyCodec;
CompressionCodecs[LZ4] = codecOf(lz4.compressFrameSync);
CompressionCodecs[ZSTD] = codecOf(zstd.compress);

const [bootstrapServers, topic, codec] = process.argv.slice(3);
const compression = { none: None, gzip: GZIP, snappy: Snappy, lz4: LZ4, zstd: ZSTD }[codec];
const messages = (await text(process.stdin))
  .split('\n')
  .map((line) => JSON.parse(line))
  .map((record) => ({ ...record, headers: Object.fromEntries(record.headers) }));

const kafka = new Kafka({ brokers: bootstrapServers.split(','), logLevel: logLevel.WARN });
const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
await producer.connect();
for (let start = 0; start < messages.length; start += RECORDS_PER_SEND) {
  const sent = messages.slice(start, start + RECORDS_PER_SEND);
  const replies = await producer.send({ topic, compression, messages: sent });
  for (const { partition, timestamp } of sent) {
    const reply = replies.find((each) => each.partition === partition);
    const offset = Number(reply.baseOffset);
    reply.baseOffset = offset + 1;
    const appendTime = Number(reply.logAppendTime);
    console.log(JSON.stringify({ partition, offset, timestamp: appendTime === -1 ? timestamp : appendTime }));
  }
}
await producer.disconnect();
