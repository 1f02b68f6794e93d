import { describe, expect, test } from 'vitest';
import { registerBookie, reviseBookie } from './bookie-decisions.ts';
import { LedgerCluster, summary } from './ledgers.fixture.ts';

test('a new run gets the next epoch and is not yet live; a repeat gets the same, and a late one nothing', () => {
  const cluster = new LedgerCluster();
  const [first, late] = [cluster.bookieRegistration(11), cluster.bookieRegistration(11)];
  expect(cluster.commit(registerBookie(cluster.ledgers, first))).toEqual({ epoch: 1 });
  expect(cluster.bookie(11).isLive).toBe(false);
  expect(registerBookie(cluster.ledgers, first)).toEqual({ ok: true, records: [], reply: { epoch: 1 } });
  expect(registerBookie(cluster.ledgers, late)).toMatchObject({ error: 'STALE_BROKER_EPOCH' });
  expect(reviseBookie(cluster.ledgers, { id: 11, epoch: 0, isLive: true })).toMatchObject({ records: [] });
});

test('another store takes the id only once the bookie is down, and is not the member that the old one was', () => {
  const cluster = new LedgerCluster();
  const [old] = cluster.members(11);
  const request = cluster.bookieRegistration(11, cluster.newId());
  expect(registerBookie(cluster.ledgers, request)).toMatchObject({ error: 'DUPLICATE_BROKER_REGISTRATION' });
  cluster.see(11, { isLive: false });
  cluster.commit(registerBookie(cluster.ledgers, request));
  expect(cluster.ledgers.bookieOf(old)).toBeUndefined();
});

test('free space is recorded only when it has changed by much, and read-only mode always', () => {
  const cluster = new LedgerCluster();
  const report = (freeBytes, isReadOnly = false) => {
    cluster.see(11, { space: { freeBytes, isReadOnly } });
    return cluster.bookie(11);
  };
  expect(report(0.9e9).freeBytes).toBe(1e9);
  expect(report(0.8e9).freeBytes).toBe(0.8e9);
  expect(report(0.8e9, true)).toMatchObject({ isReadOnly: true, isLive: true });
});

describe('decommissioning', () => {
  test('lasts through a restart, and ends on request or with a new store', () => {
    const cluster = new LedgerCluster();
    cluster.commit(cluster.decommission(11));
    expect(cluster.decommission(11)).toMatchObject({ ok: true, records: [] });
    cluster.startBookie(11);
    expect(cluster.bookie(11).isDecommissioned).toBe(true);
    cluster.commit(cluster.decommission(11, false));
    expect(cluster.bookie(11).isDecommissioned).toBe(false);
    cluster.commit(cluster.decommission(11));
    cluster.wipe(11);
    expect(cluster.bookie(11).isDecommissioned).toBe(false);
  });

  test("is refused for an unknown bookie, and for one that a topic's ensemble needs", () => {
    const cluster = new LedgerCluster([11, 12, 13], { 'ledger.ensemble.size': '3' });
    expect(cluster.decommission(1)).toMatchObject({ message: 'The cluster has no bookie 1.' });
    expect(cluster.decommission(11)).toMatchObject({
      message: 'Bookie 11 cannot be decommissioned: topic orders has an ensemble of 3, and 2 would remain.',
    });
    expect(new LedgerCluster([11]).decommission(11)).toMatchObject({ ok: false });
  });

  test('is refused unless a writable bookie could take its place in every ledger', () => {
    const cluster = new LedgerCluster();
    cluster.write(11, 12, 13);
    cluster.see(14, { isLive: false });
    expect(cluster.decommission(11)).toMatchObject({
      message: expect.stringContaining('ledger 0 has an ensemble of 3'),
    });
    cluster.see(14, { isLive: true });
    cluster.see(11, { isLive: false });
    cluster.commit(cluster.decommission(11));
    expect(cluster.decommission(12)).toMatchObject({ ok: false });
  });

  test('is refused if the others lack the space', () => {
    const cluster = new LedgerCluster();
    cluster.propose({ open: cluster.opening(11, 12) });
    cluster.propose({ seal: { summary: summary(10, 10, 4e9), fragments: [] } });
    expect(cluster.decommission(11)).toMatchObject({
      message: expect.stringContaining('holds about 4000000000 bytes'),
    });
  });
});
