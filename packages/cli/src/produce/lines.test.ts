import { Readable } from 'node:stream';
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
  test('a BOM, CRLF, blank lines and no final newline change nothing, wherever the chunks are cut', async () => {
    const input = Buffer.concat([Buffer.from('\uFEFFa\r\n\r\n\n b\n'), Buffer.from([0xff, 0x00])]);
    const cuts = fc.uniqueArray(fc.nat(input.length)).map((list) => [0, ...list.sort((a, b) => a - b)]);
    const property = fc.asyncProperty(cuts, async (starts) => {
      const chunks = starts.map((start, index) => input.subarray(start, starts[index + 1]));
      expect(await linesOf(chunks)).toEqual([
        [1, '61'],
        [4, '2062'],
        [5, 'ff00'],
      ]);
    });
    await fc.assert(property, { seed: 1 });
  });

  test('UTF-16 is refused by name', async () => {
    await expect(linesOf([Buffer.from('\uFEFFa\n', 'utf16le')])).rejects.toThrow('UTF-16');
  });

  test('a line without end is refused', async () => {
    await expect(linesOf(Array(101).fill(Buffer.alloc(2 ** 20, 'x')))).rejects.toThrow('Line 1 is longer');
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
