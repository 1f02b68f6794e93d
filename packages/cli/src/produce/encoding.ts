/** Judges an input by its first bytes. */
import { OperatorError } from '@lograft/host';

const HEAD_BYTES = 4;
const LF = 0x0a;

/** Patterns for the first bytes, in hexadecimal. */
const REFUSALS: readonly (readonly [RegExp, string])[] = [
  [/^(?:fffe0000|0000feff)/, 'is UTF-32, so save it as UTF-8 first'],
  [/^1f8b08/, 'is compressed with gzip, so pipe it through gunzip first'],
  // A character of one byte, and then another or the end of a line.
  [
    /^(?:[2-7].00[0-7].00|00[2-7].00[0-7].)/,
    'looks like UTF-16 with no byte order mark, so save it as UTF-8 first',
  ],
];
const UTF16_BY_MARK: Readonly<Record<string, string>> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** UTF-16, which Windows PowerShell writes for `>`, becomes UTF-8. Other bytes pass as they are. */
export async function* withoutUtf16(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let head: Buffer = Buffer.alloc(0);
  let convert: Converter | undefined;
  for await (const chunk of input) {
    if (convert !== undefined) {
      yield convert(chunk, false);
      continue;
    }
    head = Buffer.concat([head, chunk]);
    // A first line of one letter must not wait for a second.
    if (head.length < HEAD_BYTES && !head.includes(LF)) continue;
    convert = converterFor(head);
    yield convert(head, false);
  }
  yield convert === undefined ? converterFor(head)(head, true) : convert(Buffer.alloc(0), true);
}

type Converter = (chunk: Buffer, isLast: boolean) => Buffer;

function converterFor(head: Buffer): Converter {
  const hex = head.toString('hex', 0, HEAD_BYTES);
  const refusal = REFUSALS.find(([pattern]) => pattern.test(hex));
  if (refusal !== undefined) throw new OperatorError(`The input ${refusal[1]}.`);
  const encoding = UTF16_BY_MARK[hex.slice(0, 4)];
  if (encoding === undefined) return (chunk) => chunk;
  const decoder = new TextDecoder(encoding, { fatal: true });
  return (chunk, isLast) => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream: !isLast }));
    } catch {
      throw new OperatorError('The input starts as UTF-16, but goes on as something else.');
    }
  };
}
