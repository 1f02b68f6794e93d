// The text of an ACL's host, which an administrator gives and every broker then parses.
import { BlockList, isIP } from 'node:net';
import { expect, test } from 'vitest';
import { parseSubnet, subnetHolds } from '../../packages/metadata/src/internals.fixture.ts';
import { fuzz, pick } from './mutate.ts';

const ADDRESSES = [
  '10.0.0.1',
  '10.0.1.255',
  '192.0.2.1',
  '::',
  '::1',
  '2001:db8::1',
  '2001:db8:0:1:2:3:4:5',
  'fe80::1',
];
const PIECES = ['', '0', '1', '25', 'f', '.', ':', '::', '/', ']', '@', ' ', '\n', '\0', '٣'];

test("a host is a range only if Node's parser agrees, and holds the same addresses", async () => {
  const outcomes = new Set<unknown>();
  await fuzz(3000, (random) => {
    const sound = `${pick(random, ADDRESSES)}/${random.below(pick(random, [33, 140]))}`;
    const at = random.below(sound.length);
    const text = sound.slice(0, at) + pick(random, PIECES) + sound.slice(at + random.below(2));
    const subnet = parseSubnet(text);
    if (subnet === undefined) return outcomes.add('refused');
    const [address = '', prefix] = text.split('/');
    expect(isIP(address), text).not.toBe(0);
    const family = isIP(address) === 4 ? 'ipv4' : 'ipv6';
    const list = new BlockList();
    list.addSubnet(address, prefix === undefined ? subnet.widthBits : Number(prefix), family);
    const host = pick(
      random,
      ADDRESSES.filter((each) => isIP(each) === isIP(address)),
    );
    expect(subnetHolds(subnet, parseSubnet(host)!), `${host} in ${text}`).toBe(list.check(host, family));
    return outcomes.add(list.check(host, family));
  });
  expect(outcomes.size).toBe(3);
});
