import { Admin, ClientError, Consumer, type ConsumerOptions } from '@lograft/client';
import { type Clock, OperatorError, sleep } from '@lograft/host';
import { clientOptions, withHost } from '../client-host.ts';
import { required } from '../flags.ts';
import { ignoreInterrupted, type Interrupts, unless } from '../interrupts.ts';
import { tell } from '../output.ts';
import type { ConsumeFlags } from './flags.ts';
import { recordFormat } from './record-format.ts';
import { RecordPrinter } from './record-printer.ts';

/** A topic that was made a moment ago may not have reached the broker that we ask. */
const TOPIC_LOOKUPS = 10;
const TOPIC_LOOKUP_PAUSE_MS = 100;

export async function consume(flags: ConsumeFlags, interrupts: Interrupts): Promise<void> {
  const topic = required('topic', flags.topic);
  const start = startOf(topic, flags);
  const format = recordFormat(flags['formatter-property'] ?? []);

  await withHost(async (host) => {
    // Apart from the reading, or --timeout-ms would pass off a missing broker or topic as an empty one.
    const admin = new Admin(host, clientOptions(flags));
    const partitionCount = await unless(interrupts.first, countPartitions(admin, host.clock, topic));
    await admin.close();
    if ((flags.partition ?? 0) >= partitionCount) {
      throw new OperatorError(
        `The partitions of ${JSON.stringify(topic)} are 0 to ${partitionCount - 1}, not ${flags.partition}.`,
      );
    }

    const consumer = new Consumer(host, { ...clientOptions(flags), ...start });
    const printer = new RecordPrinter(format, {
      maxCount: flags['max-messages'] ?? Infinity,
      idleTimeoutMs: flags['timeout-ms'],
    });
    await unless(interrupts.first, printer.printAll(consumer)).catch(ignoreInterrupted);
    await consumer.close();
    await tell(`Processed a total of ${printer.count} messages`);
  });
}

type Start = Pick<ConsumerOptions, 'topics' | 'partitions' | 'autoOffsetReset'>;

function startOf(topic: string, flags: ConsumeFlags): Start {
  const { partition, offset, 'from-beginning': fromBeginning } = flags;
  const end = fromBeginning ? 'earliest' : 'latest';
  if (offset !== undefined && partition === undefined) throw new OperatorError('--offset needs --partition.');
  if (offset !== undefined && fromBeginning)
    throw new OperatorError('--offset cannot be used with --from-beginning.');
  if (partition === undefined) return { topics: [topic], autoOffsetReset: end };
  if (typeof offset === 'number')
    return { partitions: [{ topic, partition, offset }], autoOffsetReset: 'none' };
  return { partitions: [{ topic, partition }], autoOffsetReset: offset ?? end };
}

async function countPartitions(admin: Admin, clock: Clock, topic: string): Promise<number> {
  for (let lookup = 1; ; lookup++) {
    try {
      const [described] = await admin.describeTopics([topic]);
      return described?.partitions.length ?? 0;
    } catch (error) {
      const isUnknown = error instanceof ClientError && error.code === 'UNKNOWN_TOPIC_OR_PARTITION';
      if (!isUnknown || lookup === TOPIC_LOOKUPS) throw error;
    }
    await sleep(clock, TOPIC_LOOKUP_PAUSE_MS);
  }
}
