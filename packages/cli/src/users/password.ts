// A password never comes from the command line, which other users of a machine can see.
import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { messageOf, OperatorError } from '@lograft/host';
import { printable } from '../output.ts';
import { ask } from '../prompt.ts';

const MAX_BYTES = 4096;

export async function readPassword(user: string, file: string | undefined): Promise<string> {
  if (file !== undefined && file !== '-') return passwordIn(createReadStream(file), JSON.stringify(file));
  if (!process.stdin.isTTY) return passwordIn(process.stdin, 'the standard input');
  const password = await ask(`Password for ${printable(user)}: `, { isSecret: true });
  if (password === '') throw new OperatorError('The password is empty.');
  if (password !== (await ask('Once more: ', { isSecret: true })))
    throw new OperatorError('The two passwords differ.');
  return password;
}

/** A byte order mark and the line's end are no part of a password. Whether a space beside them is, nobody can tell. */
export async function passwordIn(input: AsyncIterable<Buffer>, source: string): Promise<string> {
  const unusable = (fault: string): Error =>
    new OperatorError(`Cannot take the password from ${source}: ${fault}.`);
  let bytes = Buffer.alloc(0);
  try {
    for await (const chunk of input) if ((bytes = Buffer.concat([bytes, chunk])).length > MAX_BYTES) break;
  } catch (error) {
    throw unusable(messageOf(error));
  }
  if (bytes.length > MAX_BYTES) throw unusable(`it has more than ${MAX_BYTES} bytes`);
  if (!isUtf8(bytes) || bytes.includes(0)) throw unusable('it is not text in UTF-8');
  const [password = '', ...rest] = new TextDecoder().decode(bytes).split(/\r\n?|\n/);
  if (rest.some((line) => line.trim() !== '')) throw unusable('it has more than one line');
  if (password === '') throw unusable('it is empty');
  if (password !== password.trim()) throw unusable('it begins or ends with a space');
  return password;
}
