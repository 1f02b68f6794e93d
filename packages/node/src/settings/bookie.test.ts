import { expect, test } from 'vitest';
import { parseNodeConfig } from './node-config.ts';

function bookieOf(settings: Record<string, string>) {
  const all = { 'node.id': '1', 'log.dirs': 'data', ...settings };
  return parseNodeConfig(Object.entries(all).map(([key, value]) => ({ key, value, origin: 'here' }))).bookie;
}

test("a bookie's directories are under log.dirs unless they are named", () => {
  expect(bookieOf({})).toMatchObject({
    journalDirectory: 'data/bookie-journal',
    ledgerDirectories: ['data/bookie-ledgers'],
  });
  expect(bookieOf({ 'bookie.journal.dir': '/j', 'bookie.ledger.dirs': '/a,/b' })).toMatchObject({
    journalDirectory: '/j',
    ledgerDirectories: ['/a', '/b'],
  });
});

test.each([
  [{ 'bookie.journal.dir': './data' }, 'bookie.journal.dir needs a directory of its own'],
  [{ 'bookie.journal.dir': '/a', 'bookie.ledger.dirs': '/b,/a/' }, 'and "/a/" has another use'],
  [{ 'bookie.ledger.dirs': '' }, 'bookie.ledger.dirs needs a directory.'],
  [{ 'bookie.ledger.dirs': '~/a' }, 'bookie.ledger.dirs is not expanded'],
])('%j is refused', (settings, message) => {
  expect(() => bookieOf(settings)).toThrow(message);
});
