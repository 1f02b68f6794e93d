import { expect, test } from 'vitest';
import { greeting } from './greeting.ts';
import { advertisedHostOf, configure } from './layout.ts';

const interfaces = () => ({
  lo: [{ address: '127.0.0.1', family: 'IPv4', internal: true }],
  eth0: [
    { address: '2001:db8::7', family: 'IPv6', internal: false },
    { address: '192.0.2.7', family: 'IPv4', internal: false },
  ],
});

test.each([
  ['localhost', undefined, '127.0.0.1'],
  ['192.0.2.9', undefined, '192.0.2.9'],
  ['0.0.0.0', undefined, '192.0.2.7'],
  ['::', undefined, '192.0.2.7'],
  ['0.0.0.0', 'broker', 'broker'],
])('--host %s with --advertised-host %s advertises %s', (host, given, advertised) => {
  expect(advertisedHostOf({ host, 'advertised-host': given }, interfaces)).toBe(advertised);
});

test('only the listener for clients leaves loopback, and the greeting warns of it', () => {
  const layout = {
    host: '0.0.0.0',
    advertisedHost: 'broker',
    ports: [1],
    internalPorts: [2],
    voterPorts: [3],
  };
  const { listeners, peerListenerName } = configure(layout, 0, 'data');
  expect(listeners.map(({ name, bind, advertised }) => [name, bind.host, advertised.host])).toEqual([
    ['PLAINTEXT', '0.0.0.0', 'broker'],
    ['INTERNAL', '127.0.0.1', '127.0.0.1'],
    ['CONTROLLER', '127.0.0.1', '127.0.0.1'],
  ]);
  expect(peerListenerName).toBe('INTERNAL');
  expect(greeting(layout, 'data')).toMatch(/broker:1\n.*whoever can reach/s);
  expect(greeting({ ...layout, host: 'localhost' }, 'data')).not.toContain('whoever');
});

test('every node is a bookie, and --storage gives the default mode', () => {
  const layout = {
    host: 'localhost',
    advertisedHost: '127.0.0.1',
    ports: [1, 2],
    internalPorts: [3, 4],
    voterPorts: [5],
  };
  const nodes = [configure(layout, 0, 'data'), configure(layout, 1, 'data', 'ledger')];
  expect(nodes.map(({ isBookie, settings }) => [isBookie, settings.get('log.storage.mode')])).toEqual([
    [true, undefined],
    [true, 'ledger'],
  ]);
});
