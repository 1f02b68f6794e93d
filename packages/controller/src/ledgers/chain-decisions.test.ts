import { describe, expect, test } from 'vitest';
import { alterChains } from './chain-decisions.ts';
import { LEDGER, LedgerCluster, summary } from './ledgers.fixture.ts';

function withOpenLedger() {
  const cluster = new LedgerCluster([11, 12, 13, 14, 15]);
  cluster.propose({ open: cluster.opening(11, 12, 13) });
  const fragment = (firstEntry, ...ids) => ({ firstEntry, ensemble: cluster.members(...ids) });
  return { cluster, fragment };
}

test('a roll seals the tail and opens the next ledger at its end, in one decision', () => {
  const { cluster } = withOpenLedger();
  cluster.propose({ seal: { summary: summary(5, 40), fragments: [] }, open: cluster.opening(12, 13, 14) });
  expect(cluster.chain.ledgers).toMatchObject([
    { id: 0, version: 1, baseOffset: 0, sealed: { entryCount: 5, endOffset: 40 } },
    { id: 1, version: 0, baseOffset: 40, sealed: null, leaderEpoch: 0, openedWallMs: 5000 },
  ]);
});

test('a ledger sealed with no entry is deleted, and its id is never used again', () => {
  const { cluster } = withOpenLedger();
  cluster.propose({ seal: { summary: summary(0, 0), fragments: [] }, open: cluster.opening(11, 12, 13) });
  expect(cluster.chain.ledgers).toMatchObject([{ id: 1, baseOffset: 0 }]);
  expect(cluster.ledgers.wasDeleted(0)).toBe(true);
});

test('ledgers opened by one request have different ids, and a partition named twice changes once', () => {
  const cluster = new LedgerCluster();
  cluster.add(cluster.placed('refunds', [[1]], LEDGER));
  const open = cluster.opening(11, 12);
  const proposals = ['orders', 'refunds', 'orders'].map((topic) => cluster.proposal({ open }, topic));
  cluster.commit(alterChains(cluster.image, { brokerId: 1, proposals }, 0));
  expect([...cluster.ledgers.byId.keys()]).toEqual([0, 1]);
  expect(cluster.chain.ledgers).toHaveLength(1);
});

test('only the owner, at the present partition epoch, is heard', () => {
  const cluster = new LedgerCluster();
  cluster.add(cluster.placed('replicated', [[1]]));
  const open = cluster.opening(11, 12);
  const send = (brokerId, proposal) => alterChains(cluster.image, { brokerId, proposals: [proposal] }, 0);
  const first = cluster.proposal({ open });
  expect(send(2, first)).toMatchObject({ records: [] });
  expect(send(1, cluster.proposal({ open }, 'replicated'))).toMatchObject({ records: [] });
  expect(send(1, { ...first, partitionEpoch: 1 })).toMatchObject({ error: 'NOT_CONTROLLER' });

  // A refusal moves the epoch as well, so the same proposal cannot be granted later.
  cluster.propose({ open: { ...open, ackQuorum: 3 } });
  expect(cluster.state('orders').partitionEpoch).toBe(1);
  expect(send(1, first)).toMatchObject({ records: [] });
});

describe('opening', () => {
  test.each([
    ['quorums out of order', (cluster) => ({ ...cluster.opening(11, 12), writeQuorum: 3 })],
    ['an ensemble of another size', (cluster) => ({ ...cluster.opening(11, 12), ensembleSize: 3 })],
    ['a bookie twice', (cluster) => cluster.opening(11, 11)],
    [
      'a store that has been wiped',
      (cluster) => {
        const open = cluster.opening(11, 12);
        cluster.wipe(12);
        return open;
      },
    ],
    [
      'a decommissioned bookie',
      (cluster) => {
        cluster.commit(cluster.decommission(12));
        return cluster.opening(11, 12);
      },
    ],
  ])('is refused with %s', (_, opening) => {
    const cluster = new LedgerCluster();
    cluster.propose({ open: opening(cluster) });
    expect(cluster.chain.ledgers).toEqual([]);
  });

  test('is refused while a ledger is open, and allowed on a bookie that is down', () => {
    const { cluster } = withOpenLedger();
    cluster.see(14, { isLive: false });
    cluster.propose({ open: cluster.opening(12, 13, 14) });
    expect(cluster.layout).toEqual([[0, 11, 12, 13]]);
    cluster.propose({ seal: { summary: summary(1, 0), fragments: [] }, open: cluster.opening(12, 13, 14) });
    expect(cluster.layout).toEqual([[0, 12, 13, 14]]);
  });
});

describe('an ensemble change', () => {
  test('adds a fragment, overwrites one at the same entry, and never goes back', () => {
    const { cluster, fragment } = withOpenLedger();
    cluster.propose({ fragment: fragment(7, 11, 14, 13) });
    cluster.propose({ fragment: fragment(7, 11, 15, 13) });
    cluster.propose({ fragment: fragment(6, 11, 14, 13) });
    cluster.propose({ fragment: fragment(9, 11, 14) });
    expect(cluster.layout).toEqual([
      [0, 11, 12, 13],
      [7, 11, 15, 13],
    ]);
  });

  test('may keep a decommissioned bookie, but not bring one in', () => {
    const { cluster, fragment } = withOpenLedger();
    cluster.commit(cluster.decommission(11));
    cluster.commit(cluster.decommission(15));
    cluster.propose({ fragment: fragment(3, 11, 14, 13) });
    cluster.propose({ fragment: fragment(5, 11, 14, 15) });
    expect(cluster.layout.at(-1)).toEqual([3, 11, 14, 13]);
  });

  test.each([
    ['a new owner', (cluster) => cluster.fence(1)],
    ['an owner that has renewed its epoch', (cluster) => cluster.propose({ renew: true })],
  ])('by %s is published only with the seal', (_, beginRecovery) => {
    const { cluster, fragment } = withOpenLedger();
    beginRecovery(cluster);
    expect(cluster.state('orders').leaderEpoch).toBe(1);
    const change = fragment(4, 11, 14, 13);
    cluster.propose({ fragment: change });
    expect(cluster.layout).toHaveLength(1);
    cluster.propose({ seal: { summary: summary(6, 5), fragments: [...cluster.tail.fragments, change] } });
    expect(cluster.layout).toEqual([
      [0, 11, 12, 13],
      [4, 11, 14, 13],
    ]);
  });
});

describe('sealing', () => {
  test('drops a last fragment that has no entry', () => {
    const { cluster, fragment } = withOpenLedger();
    cluster.propose({ fragment: fragment(4, 11, 14, 13) });
    cluster.propose({ seal: { summary: summary(4, 3), fragments: cluster.tail.fragments } });
    expect(cluster.layout).toEqual([[0, 11, 12, 13]]);
  });

  test.each([
    ['before confirmed entries', summary(3, 20)],
    ['as empty, though entries were confirmed', summary(0, 10)],
    ['below its base offset', summary(6, 9)],
    ['with a snapshot past its end', { ...summary(6, 20), snapshotEntry: 6 }],
  ])('cannot end a ledger %s', (_, ending) => {
    const cluster = new LedgerCluster();
    cluster.write(11, 12);
    cluster.propose({ open: cluster.opening(11, 12) });
    cluster.propose({ fragment: { firstEntry: 4, ensemble: cluster.members(11, 13) } });
    cluster.propose({ seal: { summary: ending, fragments: [] }, open: cluster.opening(11, 12) });
    expect(cluster.tail).toMatchObject({ id: 1, sealed: null });
  });

  test('happens once', () => {
    const cluster = new LedgerCluster();
    cluster.write(11, 12);
    cluster.propose({ seal: { summary: summary(3, 2), fragments: [] } });
    expect(cluster.tail.sealed).toMatchObject({ entryCount: 10 });
  });
});

test('a trim deletes only leading sealed ledgers that are wholly before the start, which never falls', () => {
  const cluster = new LedgerCluster();
  for (let count = 0; count < 3; count += 1) cluster.write(11, 12);
  const trim = (startOffset, firstKeptId) => {
    cluster.propose({ trim: { startOffset, firstKeptId } });
    return [cluster.chain.startOffset, cluster.chain.ledgers.map(({ id }) => id)];
  };
  expect(trim(15, 9)).toEqual([15, [1, 2]]);
  expect(trim(5, 9)).toEqual([15, [1, 2]]);
  expect(trim(30, 2)).toEqual([30, [2]]);
  expect(trim(30, 9)).toEqual([30, []]);
  cluster.propose({ open: cluster.opening(11, 12) });
  expect(cluster.tail.baseOffset).toBe(30);
  expect(trim(30, 9)).toEqual([30, [3]]);
});
