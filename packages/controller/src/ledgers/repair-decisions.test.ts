import { describe, expect, test } from 'vitest';
import { LedgerCluster, summary } from './ledgers.fixture.ts';
import { completeSuccession, helpBookie, wantSealed } from './repair-decisions.ts';

function withSealedLedger(bookieIds?: number[]) {
  const cluster = new LedgerCluster(bookieIds);
  cluster.write(11, 12, 13);
  const successors = () =>
    cluster.tail.successions.map(({ position, successor }) => [position, successor.bookieId]);
  const swap = (id, version = cluster.tail.version) =>
    cluster.commit(
      completeSuccession(cluster.ledgers, { successor: cluster.members(id)[0], ledgerId: 0, version }),
    );
  return { cluster, successors, swap };
}

test('a member that is down gets a successor only after the grace period, and keeps its place until the swap', () => {
  const { cluster, successors, swap } = withSealedLedger();
  cluster.see(12, { isLive: false });
  expect(cluster.plan()).toBe(0);
  expect(cluster.plan({ overdue: [12] })).toBe(1);
  expect(successors()).toEqual([[1, 14]]);
  expect(cluster.layout).toEqual([[0, 11, 12, 13]]);
  expect(cluster.plan({ overdue: [12] })).toBe(0);
  swap(14);
  expect(cluster.layout).toEqual([[0, 11, 14, 13]]);
  expect(successors()).toEqual([]);
  expect(cluster.plan({ overdue: [12] })).toBe(0);
});

test("a wiped bookie's new store succeeds its old one at once, and takes no other place beside it", () => {
  const { cluster, successors, swap } = withSealedLedger([11, 12, 13]);
  cluster.wipe(13);
  cluster.see(11, { isLive: false });
  cluster.plan({ overdue: [11] });
  expect(successors()).toEqual([[2, 13]]);
  swap(13);
  expect(cluster.tail.fragments[0].ensemble).toEqual(cluster.members(11, 12, 13));
});

test('two lost members get different successors, and one with no spare waits', () => {
  const { cluster, successors } = withSealedLedger();
  for (const id of [11, 12]) cluster.see(id, { isLive: false });
  cluster.plan({ overdue: [11, 12] });
  expect(successors()).toEqual([[0, 14]]);
  cluster.startBookie(15);
  cluster.plan({ overdue: [11, 12] });
  expect(successors()).toEqual([
    [0, 14],
    [1, 15],
  ]);
});

test("a succession outlives a new controller's fresh grace period, but not the member's return", () => {
  const { cluster, successors } = withSealedLedger();
  cluster.see(12, { isLive: false });
  cluster.plan({ overdue: [12] });
  expect(cluster.plan()).toBe(0);
  cluster.see(12, { isLive: true });
  cluster.plan({ overdue: [12] });
  expect(successors()).toEqual([]);
});

test('a successor that is full is replaced if it can be, and one that is lost is dropped regardless', () => {
  const { cluster, successors } = withSealedLedger();
  cluster.commit(cluster.decommission(11));
  cluster.plan();
  cluster.see(14, { space: { isReadOnly: true, freeBytes: 0 } });
  expect(cluster.plan()).toBe(0);
  cluster.startBookie(15);
  cluster.plan();
  expect(successors()).toEqual([[0, 15]]);
  cluster.see(15, { isLive: false });
  expect(cluster.plan()).toBe(0);
  cluster.plan({ overdue: [15] });
  expect(successors()).toEqual([]);
});

test('a swap counts only from the named store, and for the version that it checked', () => {
  const { cluster, swap } = withSealedLedger([11, 12, 13, 14]);
  cluster.see(12, { isLive: false });
  cluster.plan({ overdue: [12] });
  const checked = cluster.tail.version;
  swap(11);
  // Dropped and named again: in between, the successor may have collected its copies.
  cluster.see(12, { isLive: true });
  cluster.plan();
  cluster.see(12, { isLive: false });
  cluster.plan({ overdue: [12] });
  swap(14, checked);
  const request = { successor: cluster.members(14)[0], ledgerId: 0, version: cluster.tail.version };
  cluster.wipe(14);
  cluster.commit(completeSuccession(cluster.ledgers, request));
  expect(cluster.layout).toEqual([[0, 11, 12, 13]]);
});

test('a bookie that has no room for what it lacks gets a successor, until it has room again', () => {
  const { cluster, successors } = withSealedLedger();
  const help = () => cluster.commit(helpBookie({ ledgers: cluster.ledgers, random: cluster.dice }, 13, [0]));
  help();
  cluster.see(13, { space: { isReadOnly: true, freeBytes: 0 } });
  cluster.plan();
  expect(successors()).toEqual([]);
  help();
  cluster.plan();
  expect(successors()).toEqual([[2, 14]]);
  cluster.see(13, { space: { isReadOnly: false, freeBytes: 1e9 } });
  cluster.plan();
  expect(successors()).toEqual([]);
});

test('each fragment is repaired by itself', () => {
  const cluster = new LedgerCluster();
  cluster.propose({ open: cluster.opening(11, 12, 13) });
  const later = { firstEntry: 5, ensemble: cluster.members(11, 14, 13) };
  cluster.propose({ fragment: later, seal: { summary: summary(9, 9), fragments: [] } });
  cluster.commit(cluster.decommission(11));
  cluster.plan();
  expect(cluster.tail.successions).toMatchObject([
    { firstEntry: 0, position: 0, successor: { bookieId: 14 } },
    { firstEntry: 5, position: 0, successor: { bookieId: 12 } },
  ]);
});

test('one plan changes a bounded number of ledgers, and the next goes on', () => {
  const cluster = new LedgerCluster();
  for (let count = 0; count < 1010; count += 1) cluster.write(11, 12);
  cluster.wipe(11);
  expect([cluster.plan(), cluster.plan(), cluster.plan()]).toEqual([1000, 10, 0]);
});

describe('an open ledger', () => {
  test('gets no successor, but is to be sealed once a repair is possible', () => {
    const cluster = new LedgerCluster([11, 12, 13]);
    cluster.propose({ open: cluster.opening(11, 12, 13) });
    cluster.see(12, { isLive: false });
    expect(cluster.plan({ overdue: [12] })).toBe(0);
    cluster.startBookie(14);
    expect(cluster.plan({ overdue: [12], isOld: false })).toBe(0);
    cluster.plan({ overdue: [12] });
    expect(cluster.tail).toMatchObject({ isSealWanted: true, successions: [] });
    expect(cluster.plan({ overdue: [12] })).toBe(0);
  });

  test('with a wiped member is to be sealed however young it is', () => {
    const cluster = new LedgerCluster([11, 12, 13]);
    cluster.propose({ open: cluster.opening(11, 12, 13) });
    cluster.wipe(12);
    cluster.plan({ isOld: false });
    expect(cluster.tail.isSealWanted).toBe(true);
  });

  test('is marked on request, once, and a repeat leaves the next ledger alone', () => {
    const cluster = new LedgerCluster();
    cluster.propose({ open: cluster.opening(11, 12) });
    cluster.commit(wantSealed(cluster.ledgers, [0, 0, 7]));
    expect(cluster.tail).toMatchObject({ isSealWanted: true, version: 1 });
    cluster.propose({ seal: { summary: summary(2, 1), fragments: [] }, open: cluster.opening(11, 12) });
    expect(wantSealed(cluster.ledgers, [0])).toMatchObject({ records: [] });
  });
});
