import { expect, test } from 'vitest';
import { formatEndpoint, parseEndpoint } from './network.ts';

test.each([
  ['broker-1.example:9092', 'broker-1.example', 9092],
  ['127.0.0.1:0', '127.0.0.1', 0],
  [':65535', '', 65_535],
  ['[::1]:9092', '::1', 9092],
  ['[fe80::1%eth0]:1', 'fe80::1%eth0', 1],
])('%s is read and written back', (text, host, port) => {
  expect(parseEndpoint(text)).toEqual({ host, port });
  expect(formatEndpoint({ host, port })).toBe(text);
});

test.each(['', 'host', 'host:', 'host:65536', 'host:-1', '::1:9092', '[]:1', 'a b:1', 'tcp://a:1', 'a:1\n'])(
  '%j is no endpoint',
  (text) => expect(parseEndpoint(text)).toBeUndefined(),
);
