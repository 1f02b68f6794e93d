import {
  connectionFlags,
  expected,
  type Flags,
  integerFlag,
  jsonFlag,
  pairsFlag,
  readInteger,
  switchFlag,
  textFlag,
  valueFlag,
} from '../flags.ts';
import { deliveryFlags } from '../produce/flags.ts';

/** Each value starts with the time at which its record was due. */
export const STAMP_BYTES = 8;
const MAX_RECORD_BYTES = 4 * 1024 * 1024;
const MAX_SECONDS = 7 * 86_400;
export const DEFAULT_SECONDS = 10;

function readThroughput(text: string): number {
  if (text === '-1') return Infinity;
  return /^[1-9]\d{0,8}$/.test(text)
    ? readInteger(text, 1, 1e9)
    : expected('records a second, or -1 for no limit');
}

export const benchFlags = {
  ...connectionFlags,
  'command-config': { ...connectionFlags['command-config'], alias: 'producer.config' },
  ...jsonFlag,
  throughput: {
    ...valueFlag('throughput', 'Records a second, or -1 for no limit', readThroughput),
    default: '-1',
  },
  duration: {
    ...integerFlag('duration', 'Seconds to measure for', 1, MAX_SECONDS),
    defaultDescription: `${DEFAULT_SECONDS}, or no limit with --num-records`,
  },
  'num-records': integerFlag('num-records', 'Stop after measuring this many', 1, Number.MAX_SAFE_INTEGER),
  'warm-up': { ...integerFlag('warm-up', 'Seconds of load before measuring', 0, MAX_SECONDS), default: '2' },
  'record-size': {
    ...integerFlag('record-size', "Each value's bytes", STAMP_BYTES, MAX_RECORD_BYTES),
    default: '1024',
  },
  'produce-only': switchFlag('Do not read the records back'),
  ...deliveryFlags,
  topic: {
    ...textFlag('topic', 'A name for the topic that it creates and then deletes. It must be new'),
    defaultDescription: 'a random one',
  },
  partitions: { ...integerFlag('partitions', "The topic's partitions", 1), default: '6' },
  'replication-factor': {
    ...integerFlag('replication-factor', "The topic's copies", 1, 2 ** 15 - 1),
    defaultDescription: "the broker's",
  },
  config: pairsFlag('config', "One of the topic's settings, as key=value. May be repeated"),
};

export type BenchFlags = Flags<typeof benchFlags>;
