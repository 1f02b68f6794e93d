import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { lineReader } from './line-reader.ts';
import { splitLines } from './lines.ts';

async function linesOf(chunks) {
  const lines = [];
  for await (const some of splitLines(Readable.from(chunks))) lines.push(...some);
  return lines.map(({ number, bytes }) => [number, bytes.toString('hex')]);
}

describe('splitting', () => {
  const saved = '\uFEFFa\r\n\r\n \t\n b😀\r\uFEFFc\n';
  const lines = [
    [1, '61'],
    [4, '2062f09f9880'],
    [5, '63'],
  ];

  test.each([
    ['UTF-8', Buffer.concat([Buffer.from(saved), Buffer.of(0xff, 0x00)]), [...lines, [6, 'ff00']]],
    ['UTF-16LE', Buffer.from(saved, 'utf16le'), lines],
    ['UTF-16BE', Buffer.from(saved.trimEnd(), 'utf16le').swap16(), lines],
  ])(
    'in %s, BOMs, line endings and blank lines change nothing, wherever the chunks are cut',
    async (_, input, expected) => {
      const cuts = fc.uniqueArray(fc.nat(input.length)).map((list) => [0, ...list.sort((a, b) => a - b)]);
      const property = fc.asyncProperty(cuts, async (starts) => {
        const chunks = starts.map((start, index) => input.subarray(start, starts[index + 1]));
        expect(await linesOf(chunks)).toEqual(expected);
      });
      await fc.assert(property, { seed: 1 });
    },
  );

  test.each([
    ['UTF-16 with no byte order mark', Buffer.from('a\nb\n', 'utf16le')],
    ['UTF-16 with no byte order mark', Buffer.from('ab\n', 'utf16le').swap16()],
    ['starts as UTF-16', Buffer.from('fffe610062', 'hex')],
    ['UTF-32', Buffer.from('fffe000061000000', 'hex')],
    ['gzip', gzipSync('a\n')],
  ])('input is refused by name: %s', async (name, input) => {
    await expect(linesOf([input])).rejects.toThrow(name);
  });

  test('a line without end is refused', async () => {
    await expect(linesOf(Array(65).fill(Buffer.alloc(2 ** 20, 'x')))).rejects.toThrow('Line 1 is longer');
  });
});

describe('reading', () => {
  function read(properties, text) {
    const { key, value, headers } = lineReader(Object.entries(properties))({
      number: 7,
      bytes: Buffer.from(text),
    });
    const show = (bytes) => bytes?.toString() ?? null;
    return [show(key), show(value), ...headers.map((header) => [header.key, show(header.value)])];
  }
  const keyed = { 'parse.key': 'true' };
  const full = { ...keyed, 'parse.headers': 'true', 'null.marker': 'NULL' };

  test.each([
    [{}, 'k\tv', [null, 'k\tv']],
    [keyed, 'k\tv\tw', ['k', 'v\tw']],
    [keyed, '\t', ['', '']],
    [{ ...keyed, 'key.separator': '→' }, 'k→v', ['k', 'v']],
    [{ ...keyed, 'ignore.error': 'true' }, 'v', [null, 'v']],
    [full, 'a:1,é:x:y,c:NULL\tk\tNULL', ['k', null, ['a', '1'], ['é', 'x:y'], ['c', null]]],
    [full, 'NULL\tNULL\tv', [null, 'v']],
  ])('%j reads %j', (properties, text, record) => {
    expect(read(properties, text)).toEqual(record);
  });

  test('a line without its separator is refused by number', () => {
    expect(() => read(keyed, 'v')).toThrow('Line 7 lacks the key.separator, "\\t".');
  });
});
