import { isIP } from 'node:net';
import {
  expected,
  type Flags,
  integerFlag,
  repeatedFlag,
  switchFlag,
  textFlag,
  valueFlag,
} from '../flags.ts';

export const DEFAULT_BROKERS = 3;
export const DEFAULT_DATA_DIR = '.lograft';
export const DEFAULT_HTTP_PORT = 8092;
export const MAX_PORT = 65_535;

export interface WantedTopic {
  readonly name: string;
  readonly partitions: number | undefined;
}

function readTopic(text: string): WantedTopic {
  const [, name, partitions] = /^(?!\.\.?(?::|$))([\w.-]{1,249})(?::([1-9]\d{0,8}))?$/.exec(text) ?? [];
  if (name === undefined) return expected("a topic's name and its partitions, as in orders:3");
  return { name, partitions: partitions === undefined ? undefined : Number(partitions) };
}

function readHost(text: string): string {
  const host = text.replace(/^\[(.*)\]$/, '$1');
  return isIP(host) !== 0 || /^[\w.-]+$/.test(host)
    ? host
    : expected('a host name or an address, with no port');
}

function readStorageMode(text: string): 'isr' | 'ledger' {
  return text === 'isr' || text === 'ledger' ? text : expected('isr or ledger');
}

export const devFlags = {
  brokers: {
    ...integerFlag('brokers', 'How many brokers to run', 1, 32),
    defaultDescription: `as many as last time, or ${DEFAULT_BROKERS}`,
  },
  port: {
    ...integerFlag(
      'port',
      "The first broker's port; the others count up from it. 0 takes free ones",
      0,
      MAX_PORT,
    ),
    default: '9092',
  },
  'http-port': {
    ...integerFlag(
      'http-port',
      'The port of the console and the metrics, on loopback. 0 takes a free one',
      0,
      MAX_PORT,
    ),
    defaultDescription: `${DEFAULT_HTTP_PORT}, or a free one if that is taken or --port is 0`,
  },
  host: {
    ...valueFlag('host', 'Where to listen; 0.0.0.0 lets containers and other machines in', readHost),
    default: 'localhost',
  },
  'advertised-host': {
    ...valueFlag('advertised-host', 'The name or address that clients are told to dial', readHost),
    defaultDescription: "that of --host; for 0.0.0.0, this machine's",
  },
  topic: repeatedFlag(
    'topic',
    'Create NAME:PARTITIONS at the start, unless it exists. May be repeated',
    readTopic,
  ),
  storage: {
    ...valueFlag(
      'storage',
      'How new topics are stored: isr, as replicas on brokers, or ledger, on bookies',
      readStorageMode,
    ),
    defaultDescription: 'isr',
  },
  'data-dir': { ...textFlag('data-dir', 'Where to keep the data'), defaultDescription: DEFAULT_DATA_DIR },
  reset: switchFlag('Delete the data first'),
  ephemeral: switchFlag('Keep the data in memory, and exit when the process that started this one does'),
  json: switchFlag('Once ready, print the addresses as one line of JSON; log to standard error'),
};

export type DevFlags = Flags<typeof devFlags>;
