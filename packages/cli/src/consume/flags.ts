import {
  bootstrapServerFlag,
  expected,
  type Flags,
  integerFlag,
  pairsFlag,
  switchFlag,
  textFlag,
  valueFlag,
} from '../flags.ts';

function readOffset(text: string): number | 'earliest' | 'latest' {
  const word = text.toLowerCase();
  if (word === 'earliest' || word === 'latest') return word;
  return /^\d+$/.test(text) && Number.isSafeInteger(Number(text))
    ? Number(text)
    : expected('an offset, earliest or latest');
}

export const consumeFlags = {
  ...bootstrapServerFlag,
  topic: textFlag('topic', 'The topic to read. Required'),
  partition: integerFlag('partition', 'Read only this partition', 0),
  'from-beginning': switchFlag('Start at the oldest record, and not with the next to arrive'),
  offset: valueFlag('offset', 'With --partition, where to start: an offset, earliest or latest', readOffset),
  'max-messages': integerFlag('max-messages', 'Stop after this many records', 0, Number.MAX_SAFE_INTEGER),
  'timeout-ms': integerFlag('timeout-ms', 'Stop when no record has come for this long', 0),
  'formatter-property': {
    ...pairsFlag(
      'formatter-property',
      'What to print, as key=value: print.timestamp, print.partition, print.offset, print.headers, print.key, ' +
        'print.value, key.separator, line.separator, headers.separator, null.literal. May be repeated',
    ),
    alias: 'property',
  },
};

export type ConsumeFlags = Flags<typeof consumeFlags>;
