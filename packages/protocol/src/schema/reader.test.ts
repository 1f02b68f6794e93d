import { expect, test } from 'vitest';
import { ProtocolError, Reader } from './reader.ts';

const reader = (hex: string, maxElements?: number) =>
  new Reader(Buffer.from(hex.replaceAll(' ', ''), 'hex'), 0, maxElements);

test.each([
  ['bool', '02', true],
  ['int8', '80', -128],
  ['int16', 'fffe', -2],
  ['uint16', 'fffe', 65_534],
  ['int32', '80000001', -2_147_483_647],
  ['int64', '0000000100000002', 2 ** 32 + 2],
  ['id64', '7fffffffffffffff', 2n ** 63n - 1n],
  ['uuid', 'fbff0000000000000000000000000001', '-_8AAAAAAAAAAAAAAAAAAQ'],
  ['unsignedVarint', 'ac02', 300],
  ['unsignedVarint', 'ffffffff0f', 2 ** 32 - 1],
] as const)('%s reads all of %s, and refuses a byte less', (kind, hex, value) => {
  const whole = reader(hex);
  expect(whole[kind]()).toBe(value);
  expect(whole.remainingBytes).toBe(0);
  expect(() => reader(hex.slice(0, -2))[kind]()).toThrow(ProtocolError);
});

test('bytes are a view of the source', () => {
  const source = Buffer.from([1, 2, 3, 4]);
  const view = new Reader(source, 1).bytes(2);
  source[1] = 9;
  expect([...view]).toEqual([9, 3]);
});

test('unknown tagged fields are passed over', () => {
  const tags = reader('02 05 00 ac02 02 aabb 2a');
  tags.skipTags();
  expect(tags.int8()).toBe(42);
});

test.each([
  ['a varint runs past five bytes', () => reader('8080808080 00').unsignedVarint()],
  ['a string declares 32768 bytes', () => new Reader(Buffer.alloc(40_000)).string(32_768)],
  ['a field needs -1 bytes', () => reader('00').string(-1)],
  ['a field needs 2 bytes, with 1 left', () => reader('00').bytes(2)],
  ['an array declares 2 elements, with 1 bytes left', () => reader('00').elements(2)],
  ['an array declares -1 elements', () => reader('00').elements(-1)],
  ['an array declares 4294967295 elements', () => reader('ffffffff0f 00 00').skipTags()],
  ['a field needs 127 bytes', () => reader('01 00 7f').skipTags()],
])('refusal: %s', (message, read) => {
  expect(read).toThrow(ProtocolError);
  expect(read).toThrow(message);
});

test('the limit on elements is for all the arrays of a message together', () => {
  const limited = reader('000000', 5);
  limited.elements(3);
  limited.elements(2);
  expect(() => limited.elements(1)).toThrow('more than 5 array elements');
});

test('a string that could not be written again is not read', () => {
  expect(() => new Reader(Buffer.alloc(11_000, 0xff)).string(11_000)).toThrow(ProtocolError);
  expect(new Reader(Buffer.alloc(0x7fff, 'x')).string(0x7fff)).toHaveLength(0x7fff);
});
