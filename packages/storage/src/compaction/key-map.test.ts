import { createHash } from 'node:crypto';
import { World } from '@lograft/faults';
import { expect, test } from 'vitest';
import { KeyMap } from './key-map.ts';
import { SipHash } from './siphash.ts';

const { random } = new World(1).machine('broker').start();
const put = (map: KeyMap, key: string, offset: number) => map.put(Buffer.from(key), 0, key.length, offset);
const get = (map: KeyMap, key: string) => map.get(Buffer.from(key), 0, key.length);
const md5 = (text: string) => createHash('md5').update(text).digest('hex');

// From `openssl mac SIPHASH`, with the bytes 0, 1, 2, ... as both the secret and the message.
test.each([
  [0, 'a3817f04ba25a8e66df67214c7550293'],
  [1, 'da87c1d86b99af44347659119b22fc45'],
  [7, 'a1f1ebbed8dbc153c0b84aa61ff08239'],
  [8, '3b62a9ba6258f5610f83e264f31497b4'],
  [15, '5493e99933b0a8117e08ec0f97cfc3d9'],
  [16, '6ee2a4ca67b054bbfd3315bf85230577'],
  [63, '5150d1772f50834a503e069a973fbd7c'],
  [300, 'ce005a406d14b36d5386b5f7a7e1b311'],
])('the hash of %i bytes is SipHash-2-4', (sizeBytes, expected) => {
  const bytes = Buffer.from(Array.from({ length: 400 }, (_, index) => index - 3));
  const hasher = new SipHash(bytes.subarray(3, 19));
  hasher.hash(bytes, 3, 3 + sizeBytes);
  expect(Buffer.from(hasher.digest.buffer).toString('hex')).toBe(expected);
});

test('a full map takes no new key, but still a newer offset for one that it has', () => {
  const map = new KeyMap(random, 2000, Infinity);
  let count = 0;
  while (put(map, `key ${count}`, 2 ** 40 + count)) count += 1;
  expect(count).toBe(2000 / 25);
  expect(put(map, 'key 3', 2 ** 40 + 500)).toBe(true);
  for (let index = 0; index < count; index++)
    expect(get(map, `key ${index}`) - 2 ** 40).toBe(index === 3 ? 500 : index);
  expect(get(map, `key ${count}`)).toBe(-1);
});

test('any budget has room for one key, and no offset that is out of its reach', () => {
  const map = new KeyMap(random, 0, 10);
  expect([put(map, '', 5), put(map, '', 5 + 2 ** 31 - 2), put(map, '', 5 + 2 ** 31 - 1)]).toEqual([
    true,
    true,
    false,
  ]);
  expect([get(map, ''), get(map, '\0')]).toEqual([5 + 2 ** 31 - 2, -1]);
});

test('two keys with the same MD5 are two keys', () => {
  const [first, second] = ['A', 'E'].map(
    (letter) => `TEXTCOLLBYfGiJUETHQ4h${letter}cKSMd5zYpgqf1YRDhkmxHkhPWptrkoyz28wnI9V0aHeAuaKnak`,
  );
  expect(md5(first!)).toBe(md5(second!));
  const map = new KeyMap(random, 1000, 2);
  put(map, first!, 1);
  put(map, second!, 2);
  expect([get(map, first!), get(map, second!)]).toEqual([1, 2]);
});
