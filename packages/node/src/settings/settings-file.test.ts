import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readSettingsFile } from './index.ts';

const directory = await mkdtemp(join(tmpdir(), 'lograft-settings-'));
const path = join(directory, 'server.properties');
afterAll(() => rm(directory, { recursive: true }));

async function read(content) {
  await writeFile(path, content);
  return readSettingsFile(path);
}

const clean = '# Zürich\nlog.dirs=données\n\nprocess.roles=broker,controller\n';

test.each([
  ['clean', clean],
  ['a BOM', `\uFEFF${clean}`],
  ['CRLF', clean.replaceAll('\n', '\r\n')],
  ['CR', clean.replaceAll('\n', '\r')],
  ['no final newline', clean.trimEnd()],
  ['spaces round the sign', clean.replaceAll('=', ' = ')],
  ['colons', clean.replaceAll('=', ': ')],
  ['indents and trailing spaces', clean.replaceAll('\n', ' \t\u00A0\n  ')],
  ['a continued line', clean.replace(',', ',\\ \r\n    ')],
  ['a Unicode escape', clean.replace('é', '\\u00e9')],
  ['Latin-1', Buffer.from(clean, 'latin1')],
  ['UTF-16LE', Buffer.from(`\uFEFF${clean}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\uFEFF${clean}`, 'utf16le').swap16()],
  ['UTF-16 without a BOM', Buffer.from(clean, 'utf16le')],
])('a file with %s means the same', async (_name, content) => {
  expect(await read(content)).toEqual([
    { key: 'log.dirs', value: 'données', origin: `${path}:2` },
    { key: 'process.roles', value: 'broker,controller', origin: `${path}:4` },
  ]);
});

test('lines are counted past continued ones, and a doubled backslash is one', async () => {
  expect((await read('a=1,\\\n  2\nb=C:\\\\temp'))[1]).toEqual({
    key: 'b',
    value: 'C:\\temp',
    origin: `${path}:3`,
  });
});

test.each([
  ['a Windows path', 'log.dirs=C:\\temp\\kafka', ':1: the value of "log.dirs" has a backslash'],
  ['a comment after a value', '\nlog.dirs=data # here', ':2: the value of "log.dirs" runs into a comment'],
  [
    'a stray backslash that would swallow a setting',
    'super.users=User:a;\\\nbootstrap.user=admin:secret',
    ':1: the value of "super.users" runs into the next setting',
  ],
  ['a quoted value', 'log.dirs="data"', 'is in quotes'],
  ['UTF-32', Buffer.from([0xff, 0xfe, 0, 0, 0x61, 0, 0, 0]), 'not text in UTF-8, UTF-16 or Latin-1'],
  ['a huge file', '#'.repeat(2 ** 20 + 1), 'larger than 1 MiB'],
])('%s is refused', async (_name, content, cause) => {
  await expect(read(content)).rejects.toThrow(cause);
});

test('a path that is no file is refused', async () => {
  await expect(readSettingsFile(join(directory, 'missing'))).rejects.toThrow('there is no such file');
  await expect(readSettingsFile(directory)).rejects.toThrow('it is a directory');
});
