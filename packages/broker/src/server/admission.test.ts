import { expect, test } from 'vitest';
import { Admission, Entrance } from './admission.ts';
import { ConnectionQuota } from './connection-quota.ts';

function listener({ inAll = Infinity, perAddress = Infinity, overrides = {}, servesPeers = false }) {
  const entrance = new Entrance(
    [ConnectionQuota.perAddress(perAddress, new Map(Object.entries(overrides)))],
    [ConnectionQuota.total(inAll, 'the node', 'max.connections')],
    servesPeers,
  );
  function arrive(address: string, mustAuthenticate = true) {
    const visitor = {
      cause: undefined as string | undefined,
      admission: new Admission(entrance, address, (cause) => void (visitor.cause = cause)),
    };
    visitor.admission.arrive({ mustAuthenticate });
    return visitor;
  }
  const crowd = (count: number, address: string) => Array.from({ length: count }, () => arrive(address));
  return { entrance, arrive, crowd };
}

const staying = (visitors) => visitors.filter(({ cause }) => cause === undefined).length;

test('each address has its limit, and a place is free again when its connection ends', () => {
  const { arrive, crowd } = listener({ perAddress: 2, overrides: { big: 5, banned: 0 } });
  const usual = crowd(3, 'a');
  expect([usual, crowd(9, 'big'), crowd(1, 'banned'), crowd(3, 'b')].map(staying)).toEqual([2, 5, 0, 2]);
  expect(usual[2]!.cause).toBe('its address already has max.connections.per.ip (2)');
  usual[0]!.admission.release();
  usual[0]!.admission.release();
  expect(staying([arrive('a'), arrive('a')])).toBe(1);
});

test('stalled connections use up none of max.connections, which holds when they authenticate', () => {
  const stalled = listener({ inAll: 2 }).crowd(10, 'a');
  expect(staying(stalled)).toBe(10);
  for (const { admission } of stalled) admission.onAuthenticated();
  expect(staying(stalled)).toBe(2);
  expect(stalled[2]!.cause).toBe('the node already has max.connections (2)');
});

test('a flood pushes out its own oldest, and neither a slow client elsewhere nor a newcomer', () => {
  const { arrive, crowd } = listener({});
  const slow = arrive('client');
  const flood = crowd(3000, 'flood');
  const newcomer = arrive('flood');
  expect([slow.cause, newcomer.cause, staying(flood)]).toEqual([undefined, undefined, 1022]);
  expect(staying(flood.slice(-1022))).toBe(1022);
  expect(flood[0]!.cause).toMatch('made way for a newer one');
});

test('only those that have not authenticated run out of time', () => {
  const { entrance, arrive } = listener({});
  const [stalled, done, plain] = [arrive('a'), arrive('a'), arrive('a', false)];
  done.admission.onAuthenticated();
  entrance.onTick(10_000);
  const later = arrive('a');
  expect(stalled.cause).toBeUndefined();
  entrance.onTick(1000);
  expect(stalled.cause).toMatch('did not finish its TLS handshake or login');
  expect(staying([done, plain, later])).toBe(3);
});

test('a node gets in past every limit and a full reserve, and is then never pushed out', () => {
  const { arrive, crowd } = listener({ inAll: 1, perAddress: 1, servesPeers: true });
  const before = crowd(2000, 'a');
  const node = arrive('a');
  node.admission.onAuthenticated();
  expect(node.admission.clientRefusal).toMatch('max.connections.per.ip');
  node.admission.release();
  const after = crowd(2000, 'a');
  expect([node.cause, staying([...before, ...after])]).toEqual([undefined, 1 + 256]);
});
