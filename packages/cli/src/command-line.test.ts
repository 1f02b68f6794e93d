import { describe, expect, test } from 'vitest';
import { runCommandLine } from './command-line.ts';
import { readProperties } from './flags.ts';
import { escapeControls } from './output.ts';

const never = new AbortController().signal;
const run = (line) => runCommandLine(line.split(' '), { first: never, second: never });

describe('a bad command line is refused before anything is done', () => {
  test.each([
    ['topcis', 'lograft has no command "topcis"; the nearest is topics.'],
    [
      'topics --list --bootstrap-servers a:1',
      'no flag --bootstrap-servers; the nearest is --bootstrap-server.',
    ],
    ['topics --list --bootstrapServer a:1', 'no flag --bootstrapServer'],
    ['topics --list --bootstrap-server localhost', '--bootstrap-server takes host:port'],
    ['topics --list orders', 'lograft topics did not expect "orders".'],
    ['topics --topic t', 'exactly one of --create'],
    ['topics --list --delete', 'exactly one of --create'],
    ['topics --create', '--topic is required.'],
    ['topics --delete', '--topic is required.'],
    ['topics --delete --topic=', '--topic takes some text'],
    ['topics --delete --topic a)|(b', 'a name or a regular expression'],
    ['topics --create --topic', '--topic needs a value.'],
    ['topics --create --topic a --topic b', '--topic is given more than once.'],
    [
      'topics --create --topic t --partitions 3x',
      '--partitions takes a whole number from 1 to 2147483647, not "3x".',
    ],
    ['topics --create --topic t --partitions -1', 'not "-1"'],
    ['topics --create --topic t --config retention.ms', '--config takes key=value'],
    ['topics --create --topic t --replica-assignment 0:0', 'a different broker for each replica'],
    ['topics --create --topic t --replica-assignment 0:1,2', 'the same number of replicas'],
    ['topics --create --topic t --replica-assignment 0:,1:2', 'takes broker ids'],
    [
      'topics --create --topic t --replica-assignment 0 --partitions 1',
      'cannot be used with --replica-assignment',
    ],
    ['topics --list --partitions 1', '--partitions cannot be used with --list.'],
    ['topics --describe --topics-with-overrides --unavailable-partitions', 'cannot be used with'],
    ['produce', '--topic is required.'],
    ['produce --topic t --compression-codec brotli', 'one of none, gzip, snappy, lz4, zstd'],
    ['produce --topic t --request-required-acks 2', 'all, -1, 1 or 0'],
    ['produce --topic t --property parse.keys=true', 'has no "parse.keys"; it has parse.key, '],
    ['consume --topic t --offset 3', '--offset needs --partition.'],
    ['consume --topic t --partition 0 --offset 3 --from-beginning', 'cannot be used with'],
    ['consume --topic t --partition 0 --offset soon', 'an offset, earliest or latest'],
    ['consume --topic t --property print.key=yes', 'print.key takes true or false, not "yes".'],
    ['server', 'lograft server needs a FILE.'],
    ['server a b', 'did not expect "b"'],
    ['dev --brokers 0', '--brokers takes a whole number from 1 to 32'],
    ['dump-log', '--files is required.'],
    ['dump-log --files notes.txt', 'not a .log, .index or .timeindex file'],
  ])('%s', async (line, cause) => {
    await expect(run(line)).rejects.toMatchObject({
      name: 'OperatorError',
      message: expect.stringContaining(cause),
    });
  });
});

test('a property keeps its spaces and signs, and a boolean may be in any case', () => {
  const pairs = [
    ['separator', ' = '],
    ['on', 'TRUE'],
  ];
  expect(readProperties('property', pairs, { separator: '', on: false, other: 'x' })).toEqual({
    separator: ' = ',
    on: true,
    other: 'x',
  });
});

test('control characters are spelt out, but for tabs and newlines', () => {
  expect(escapeControls('é\t\u001B[2J\r\u0000\u007F\u009B\n')).toBe('é\t\\x1b[2J\\r\\x00\\x7f\\x9b\n');
});
