import type { MetadataRecord } from '../records.ts';
import type { BookieState, LedgerState } from './records.ts';

const storeIdOf = (id: number) => Buffer.alloc(16, id + 1).toString('base64url');

/** A healthy one, unless `changes` say otherwise. */
export function bookie(id: number, changes: Partial<BookieState> = {}): MetadataRecord {
  const identity = { id, incarnationId: storeIdOf(id), storeId: storeIdOf(id), rack: null, epoch: 0 };
  const health = { isLive: true, isReadOnly: false, isDecommissioned: false, freeBytes: 1e9 };
  const endpoint = { host: `node${id}`, port: 3181 };
  return { kind: 'bookie', value: { ...identity, ...health, endpoint, ...changes } };
}

/** An open one on bookies 1 to 3. */
export function ledger(id: number, topicId: string, changes: Partial<LedgerState> = {}): MetadataRecord {
  const ensemble = [1, 2, 3].map((bookieId) => ({ bookieId, storeId: storeIdOf(bookieId) }));
  const place = { id, version: 0, topicId, index: 0, leaderEpoch: 0, baseOffset: 0, openedWallMs: 0 };
  const layout = { ensembleSize: 3, writeQuorum: 3, ackQuorum: 2, fragments: [{ firstEntry: 0, ensemble }] };
  const state = { sealed: null, isSealWanted: false, successions: [] };
  return { kind: 'ledger', value: { ...place, ...layout, ...state, ...changes } };
}
