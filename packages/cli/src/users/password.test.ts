import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { passwordIn } from './password.ts';

const read = (contents) => passwordIn(Readable.from([Buffer.from(contents)]), 'the file');

test.each(['pä ss', 'pä ss\n', '\uFEFFpä ss\r\n \r\n'])(
  '%j is one password, with its space',
  async (text) => {
    expect(await read(text)).toBe('pä ss');
  },
);

test.each([
  ['secret \n', 'it begins or ends with a space'],
  ['\n', 'it is empty'],
  ['secret\nsecret', 'it has more than one line'],
  [Buffer.from('secret', 'utf16le'), 'it is not text in UTF-8'],
  ['secret'.repeat(1000), 'it has more than 4096 bytes'],
])('what is no password is refused, and not quoted: %#', async (contents, fault) => {
  await expect(read(contents)).rejects.toHaveProperty(
    'message',
    `Cannot take the password from the file: ${fault}.`,
  );
});
