import {
  connectionFlags,
  choiceFlag,
  expected,
  type Flags,
  integerFlag,
  pairsFlag,
  switchFlag,
  textFlag,
  valueFlag,
} from '../flags.ts';

export const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;

export function readAcks(text: string): 0 | 1 | 'all' {
  if (text === 'all' || text === '-1') return 'all';
  if (text === '1') return 1;
  return text === '0' ? 0 : expected('all, -1, 1 or 0');
}

/** Shared with `bench`. */
export const deliveryFlags = {
  'compression-codec': {
    ...valueFlag(
      'compression-codec',
      `One of ${CODECS.join(', ')}; without a value, gzip`,
      (text) => CODECS.find((codec) => codec === (text || 'gzip')) ?? expected(`one of ${CODECS.join(', ')}`),
    ),
    requiresArg: false,
    completions: CODECS,
  },
  'request-required-acks': {
    ...valueFlag(
      'request-required-acks',
      'Wait for all in-sync replicas (all), the leader (1) or nobody (0)',
      readAcks,
    ),
    defaultDescription: 'all',
  },
};

export const produceFlags = {
  ...connectionFlags,
  'command-config': { ...connectionFlags['command-config'], alias: 'producer.config' },
  topic: textFlag('topic', 'The topic to send to. Required, unless each line of JSON names one'),
  format: choiceFlag('format', 'text, the default, or jsonl for what `consume --format jsonl` prints', [
    'text',
    'jsonl',
  ]),
  partition: integerFlag('partition', "Send every record here, and not to its key's partition", 0),
  repartition: switchFlag('With --format jsonl, let the key choose the partition whatever the line says'),
  ...deliveryFlags,
  'reader-property': {
    ...pairsFlag(
      'reader-property',
      'How to read a line, as key=value: parse.key, key.separator, parse.headers, headers.delimiter, ' +
        'headers.separator, headers.key.separator, null.marker, ignore.error. May be repeated',
    ),
    alias: 'property',
  },
};

export type ProduceFlags = Flags<typeof produceFlags>;
