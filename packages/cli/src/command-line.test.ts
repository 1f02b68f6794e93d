import { execFileSync } from 'node:child_process';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { runCommandLine } from './command-line.ts';
import { COMMANDS } from './commands.ts';
import { completionScript } from './completion.ts';
import { bootstrapServersOf, readProperties } from './flags.ts';
import { helpOf } from './help.ts';
import { escapeControls } from './output.ts';
import { table } from './report.ts';
import { readMoment } from './time.ts';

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
    ['users --set', '--user is required.'],
    ['users --set --user User:a', '--user takes the name alone'],
    ['users --set --user a --password p', 'no flag --password; the nearest is --password-file.'],
    ['configs --alter --add-config SCRAM-SHA-256=[password=p]', 'managed with lograft users'],
    ['acls --add --topic t', '--add needs --allow-principal or --deny-principal.'],
    ['acls --add --allow-principal a --topic t', 'a type and a name, as in User:billing'],
    ['acls --add --allow-principal User:a', 'Name a resource'],
    ['acls --add --allow-principal User:a --consumer --topic t', '--consumer needs --group.'],
    ['acls --add --allow-principal User:a --group g --operation write', '--group has no operation Write'],
    ['acls --add --allow-principal User:a --topic t --resource-pattern-type match', 'literal or prefixed'],
    ['acls --remove --force --topic t --operation Read', '--operation needs --allow-principal'],
    ['topics --list --command-config missing.properties', '"missing.properties": there is no such file.'],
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
    ['topics --move --topic t --to 1', '--partition is required.'],
    ['topics --list --to 1', '--to cannot be used with --list.'],
    ['cluster helth', 'lograft cluster has no command "helth"; the nearest is health.'],
    ['cluster can-stop', 'lograft cluster can-stop needs an ID.'],
    ['cluster describe --wait 1', 'lograft cluster describe has no flag --wait'],
    ['cluster drain', 'lograft cluster drain needs an ID.'],
    ['cluster drain four', 'takes a whole number from 0 to 2147483647, not "four".'],
    ['cluster balance --throttle 20MB', '--throttle takes a whole number from 1'],
    ['topics --alter --topic t', '--alter needs --partitions or --replication-factor.'],
    ['topics --alter --topic t --replication-factor 2 --partitions 2', 'cannot be used with'],
    ['topics --alter --topic t --partitions 2 --execute', '--execute cannot be used with --partitions.'],
    ['topics --delete --topic t --execute', '--execute cannot be used with --delete.'],
    ['bookies', 'lograft bookies needs one of list, decommission.'],
    ['bookies decommission', 'lograft bookies decommission needs an ID.'],
    ['bookies decommission three', 'takes a whole number from 0 to 2147483647, not "three".'],
    ['bookies list 3', 'lograft bookies list did not expect "3".'],
    ['bookies list --cancel', '--cancel cannot be used with lograft bookies list.'],
    ['ledgers show 1', 'needs one of list, info, seal, not "show".'],
    ['ledgers info 1 2', 'did not expect "2"'],
    ['ledgers seal', '--topic is required.'],
    ['ledgers seal --topic t --bookie 1', '--bookie cannot be used with lograft ledgers seal.'],
    ['produce', '--topic is required.'],
    ['produce --topic t --compression-codec brotli', 'one of none, gzip, snappy, lz4, zstd'],
    ['produce --topic t --request-required-acks 2', 'all, -1, 1 or 0'],
    ['produce --topic t --property parse.keys=true', 'has no "parse.keys"; it has parse.key, '],
    ['consume --topic t --offset 3', '--offset needs --partition.'],
    ['consume --topic t --partition 0 --offset 3 --from-beginning', 'cannot be used with'],
    ['consume --topic t --partition 0 --offset soon', 'an offset, earliest or latest'],
    ['consume --topic t --property print.key=yes', 'print.key takes true or false, not "yes".'],
    ['consume', '--topic or --include is required.'],
    ['consume --topic t --boot a:1', 'the nearest is --bootstrap-server.'],
    ['consume --topic t --last 3 --from-time 5m', '--last cannot be used with --from-time.'],
    ['consume --topic t --group g --key k', '--key cannot be used with --group.'],
    ['consume --topic t --from-time 1700000000', 'milliseconds since 1970, not "1700000000"'],
    ['consume --topic t --format json', 'one of text, jsonl'],
    ['consume --topic t --json --property print.key=true', 'cannot be used with --format jsonl'],
    ['produce --topic t --repartition', 'needs --format jsonl'],
    ['produce --topic t a b', 'did not expect "b"'],
    ['consume --topic t --until-end=yes', '--until-end takes no value.'],
    ['bench --throughput 0', 'records a second, or -1'],
    ['dev --topic orders:0', 'as in orders:3'],
    ['dev --topic ..:1', 'as in orders:3'],
    ['dev --host localhost:9092', 'with no port'],
    ['dev --advertised-host 0.0.0.0', 'Nobody can dial'],
    ['completion csh', 'bash, zsh or fish'],
    ['--topic t produce', 'The command comes before its flags'],
    ['server', 'lograft server needs a FILE, or settings in variables such as LOGRAFT_NODE_ID.'],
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

test('a table is aligned, and no cell can forge a row', () => {
  expect(
    table([
      ['A', 'B', 'C'],
      ['x\ny', null, 0],
    ]),
  ).toEqual(['A     B  C', 'x\\ny  -  0']);
});

test('the brokers come from the flag, then the environment, then the default', () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('LOGRAFT_BOOTSTRAP_SERVER', 'a:1, b:2');
  expect(bootstrapServersOf({ 'bootstrap-server': ['c:3'] })).toEqual(['c:3']);
  expect(bootstrapServersOf({})).toEqual(['a:1', 'b:2']);
  vi.stubEnv('LOGRAFT_BOOTSTRAP_SERVER', 'a');
  expect(() => bootstrapServersOf({})).toThrow('LOGRAFT_BOOTSTRAP_SERVER takes host:port');
  vi.stubEnv('LOGRAFT_BOOTSTRAP_SERVER', '');
  expect(bootstrapServersOf({})).toEqual(['localhost:9092']);
});

test('a moment is a time, a span before now, or milliseconds', () => {
  vi.setSystemTime(1_700_000_000_000);
  onTestFinished(() => void vi.useRealTimers());
  const spellings = [
    '2023-11-14T22:00:00.000Z',
    '2023-11-14 22:00',
    '2023-11-14T23:00+01',
    '800s',
    '1699999200000',
  ];
  expect(spellings.map(readMoment)).toEqual(spellings.map(() => 1_699_999_200_000));
});

test.for(COMMANDS.flatMap((each) => each.members ?? each))(
  'the help of $name has each flag, and examples that use no other',
  (command) => {
    const [flags, examples] = helpOf(command).split('Examples:');
    for (const name of Object.keys(command.flags)) expect(flags).toContain(`  --${name}`);
    expect(examples).toContain(`lograft ${command.name} `);
    for (const used of examples.match(/ --[\w-]+/g) ?? []) expect(flags).toMatch(new RegExp(`${used}[ ,]`));
  },
);

test.for([
  ['cons', 'consume'],
  ['consume --from', '--from-beginning --from-time'],
  ['produce --compression-codec z', 'zstd'],
  ['ledgers s', 'seal'],
  ['cluster h', 'health'],
])('bash completes %s', ([typed, offered]) => {
  const script = `${completionScript('bash', COMMANDS)}
    COMP_WORDS=(lograft ${typed}); COMP_CWORD=${typed.split(' ').length}; _lograft; echo "\${COMPREPLY[*]}"`;
  expect(execFileSync('bash', { input: script, encoding: 'utf8' })).toBe(`${offered}\n`);
});
