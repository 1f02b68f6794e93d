import { addAbortSignal } from 'node:stream';
import { Producer } from '@lograft/client';
import { OperatorError } from '@lograft/host';
import { clientOptions, withHost } from '../client-host.ts';
import { isExpected } from '../failure.ts';
import { required } from '../flags.ts';
import { type Interrupts, unless } from '../interrupts.ts';
import { tell } from '../output.ts';
import type { ProduceFlags } from './flags.ts';
import { lineReader } from './line-reader.ts';
import { splitLines } from './lines.ts';

const MAX_BUFFERED_BYTES = 8 * 1024 * 1024;
/** Backpressure is felt once a stretch. One fits the free half of the buffer even if every line is one byte. */
const STRETCH_BYTES = 4096;
/** How long to wait for a topic that does not exist. */
const TOPIC_TIMEOUT_MS = 10_000;

/** Reads until the input ends, a record fails or a signal comes, and then waits for what is under way. */
export async function produce(flags: ProduceFlags, interrupts: Interrupts): Promise<void> {
  const topic = required('topic', flags.topic);
  const readLine = lineReader(flags['reader-property'] ?? []);
  if (process.stdin.isTTY) await tell('Each line is a record. Ctrl-C ends.');

  await withHost(async (host) => {
    const producer = new Producer(host, {
      ...clientOptions(flags),
      acks: flags['request-required-acks'],
      compression: flags['compression-codec'],
      maxBufferedBytes: MAX_BUFFERED_BYTES,
      timeoutMs: TOPIC_TIMEOUT_MS,
    });
    const reading = new AbortController();
    let sentCount = 0;
    let failure: { readonly error: unknown; readonly lineNumber?: number } | undefined;
    const onSent = (): number => ++sentCount;

    const sendAll = async (): Promise<void> => {
      let stretchBytes = 0;
      for await (const lines of splitLines(addAbortSignal(reading.signal, process.stdin))) {
        for (const line of lines) {
          producer
            .send({ topic, partition: flags.partition, ...readLine(line) })
            .then(onSent, (error: unknown) => {
              failure ??= { error, lineNumber: line.number };
              reading.abort();
            });
          stretchBytes += line.bytes.length;
          if (stretchBytes < STRETCH_BYTES) continue;
          stretchBytes = 0;
          await producer.ready();
          reading.signal.throwIfAborted();
        }
      }
    };
    await unless(interrupts.first, sendAll()).catch((error: unknown) => {
      if (!interrupts.first.aborted) failure ??= { error };
      reading.abort();
    });
    await unless(interrupts.second, producer.close());

    if (failure !== undefined) throw withProgress(failure.error, failure.lineNumber, sentCount);
    // At a terminal Ctrl-C is the end of the input. Anywhere else it cut the input short.
    if (!process.stdin.isTTY) interrupts.first.throwIfAborted();
  });
}

/** Adds what the user needs in order to carry on. */
function withProgress(error: unknown, lineNumber: number | undefined, sentCount: number): unknown {
  if (!isExpected(error)) return error;
  const line = lineNumber === undefined ? '' : `line ${lineNumber}; `;
  const sent = sentCount === 1 ? '1 record was sent' : `${sentCount} records were sent`;
  return new OperatorError(`${error.message.replace(/\.$/, '')} (${line}${sent}).`);
}
