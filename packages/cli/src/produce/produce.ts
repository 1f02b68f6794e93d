import { createReadStream, fstatSync } from 'node:fs';
import { addAbortSignal, type Readable } from 'node:stream';
import { Producer, type ProducerRecord } from '@lograft/client/node';
import { messageOf, OperatorError } from '@lograft/host';
import { clientOptions, commandConfigOf, deliveryOf } from '../client-options.ts';
import { exclude, required } from '../flags.ts';
import { Interrupted, type Interrupts, unless } from '../interrupts.ts';
import { readJsonLine } from '../json-lines/read.ts';
import { tell } from '../output.ts';
import { counted, transferStatus, withProgress } from '../progress.ts';
import { Deliveries } from './deliveries.ts';
import type { ProduceFlags } from './flags.ts';
import { lineReader } from './line-reader.ts';
import { type Line, splitLines } from './lines.ts';

const MAX_BUFFERED_BYTES = 8 * 1024 * 1024;
/** Backpressure is felt once a group, and a chunk of input can hold tens of thousands of lines. */
const GROUP_LINES = 500;
/** How long to wait for a topic that does not exist. */
const TOPIC_TIMEOUT_MS = 10_000;

/** Reads until the input ends, a record fails or a signal comes, and then waits for what is under way. */
export async function produce(file: string, flags: ProduceFlags, interrupts: Interrupts): Promise<void> {
  const readRecord = recordReader(flags);
  const isStdin = file === '' || file === '-';
  const isTyped = isStdin && process.stdin.isTTY;
  const config = await unless(interrupts.first, commandConfigOf(flags));
  const deliveries = new Deliveries(
    new Producer({
      ...clientOptions(flags, config),
      ...deliveryOf(flags, config),
      maxBufferedBytes: MAX_BUFFERED_BYTES,
      timeoutMs: TOPIC_TIMEOUT_MS,
    }),
    flags.format === 'jsonl' && flags.partition === undefined,
  );
  let readBytes = 0;

  const sendGroup = async (lines: readonly Line[]): Promise<void> => {
    const records: ProducerRecord[] = [];
    try {
      for (const line of lines) {
        records.push(readRecord(line));
        readBytes += line.bytes.length;
      }
    } finally {
      // The lines before a bad one are sent, however the input was cut into chunks.
      await deliveries.send(
        records,
        lines.map(({ number }) => number),
      );
    }
  };
  const sendAll = async (): Promise<void> => {
    const input = addAbortSignal(deliveries.failed, isStdin ? standardInput() : createReadStream(file));
    for await (const lines of splitLines(chunksOf(input, isStdin ? 'the input' : JSON.stringify(file)))) {
      for (let start = 0; start < lines.length; start += GROUP_LINES)
        await sendGroup(lines.slice(start, start + GROUP_LINES));
    }
  };
  const run = async (): Promise<void> => {
    await unless(interrupts.first, sendAll()).catch((error: unknown) => deliveries.stop(error));
    await unless(interrupts.second, deliveries.finish());
  };

  const tellCount = (): Promise<void> => tell(`Sent ${counted(deliveries.storedCount, 'record')}.`);
  try {
    if (isTyped) await tell('Each line is a record. Ctrl-C ends.').then(run);
    else await withProgress((ms) => transferStatus(deliveries.storedCount, readBytes, ms), run());
  } catch (error) {
    if (!(error instanceof Interrupted)) throw error;
    // At a terminal Ctrl-C is the end of the input. Anywhere else it cut the input short.
    if (isTyped && !interrupts.second.aborted) return;
    await tellCount();
    throw error;
  }
  if (process.stderr.isTTY) await tellCount();
}

function recordReader(flags: ProduceFlags): (line: Line) => ProducerRecord {
  exclude(flags, 'partition', ['repartition']);
  const isJson = flags.format === 'jsonl';
  if (isJson && flags['reader-property'] !== undefined)
    throw new OperatorError('--reader-property cannot be used with --format jsonl.');
  if (!isJson && flags.repartition) throw new OperatorError('--repartition needs --format jsonl.');
  if (!isJson) required('topic', flags.topic);
  const read = isJson ? readJsonLine : lineReader(flags['reader-property'] ?? []);

  return (line) => {
    const { topic: ownTopic, partition: ownPartition, timestamp, key, value, headers } = read(line);
    const topic = flags.topic ?? ownTopic;
    if (topic === undefined) throw new OperatorError(`Line ${line.number} has no "topic", so give --topic.`);
    const partition = flags.partition ?? (flags.repartition ? undefined : ownPartition);
    return { topic, partition, timestamp, key, value, headers };
  };
}

function standardInput(): Readable {
  // Node would give an empty stream.
  if (fstatSync(0).isDirectory()) throw new OperatorError('Cannot read the input: it is a directory.');
  return process.stdin;
}

async function* chunksOf(input: Readable, name: string): AsyncGenerator<Buffer> {
  try {
    yield* input;
  } catch (error) {
    // As in "ENOENT: no such file or directory, open 'x'".
    const reason = messageOf(error).replace(/^E[A-Z]+: ([^,]+),.*/s, '$1');
    throw new OperatorError(`Cannot read ${name}: ${reason}.`);
  }
}
