// The rare paths of transactions.
import { TRANSACTIONS_TOPIC } from '@lograft/coordinator';
import type { Watched, Watcher } from './watcher.ts';

export const TRANSACTION_PATHS = [
  'transaction committed in a partition',
  'transaction aborted in a partition',
  'offsets committed in a transaction',
  'transaction committed across both storage modes',
  'marker with nothing to end',
  'late transactional write refused',
  'late EndTxn refused',
  'new leader with a transaction open',
  'new coordinator with a transaction open',
  'log start inside a transaction',
  'aborted records compacted away',
  'marker compacted away',
] as const;

const REFUSALS = ['INVALID_PRODUCER_EPOCH', 'INVALID_TXN_STATE', 'PRODUCER_FENCED', 'TRANSACTION_ABORTABLE'];

export function watchTransactionPaths(
  { partitions }: Watched,
  note: (path: (typeof TRANSACTION_PATHS)[number]) => void,
): Watcher {
  return {
    onCommit({ committed, transactions, isInternal }, fromOffset) {
      for (let offset = fromOffset; offset < committed.length; offset++) {
        const marker = committed[offset]!.transaction?.marker;
        if (marker === undefined) continue;
        if (!transactions.at.has(offset)) note('marker with nothing to end');
        else if (marker === 'abort') note('transaction aborted in a partition');
        else note(isInternal ? 'offsets committed in a transaction' : 'transaction committed in a partition');
      }
    },
    atEnd({ sends, transactions = [] }) {
      const ledgers = new Set(partitions.filter(({ isLedger }) => isLedger).map(({ name }) => name));
      for (const { name, outcome } of ledgers.size > 0 ? transactions : []) {
        const own = sends.filter(({ transaction }) => transaction === name);
        if (outcome === 'committed' && new Set(own.map(({ partition }) => ledgers.has(partition))).size > 1)
          note('transaction committed across both storage modes');
      }
    },
    onLateRequest(api, error) {
      if (REFUSALS.includes(error))
        note(api === 'Produce' ? 'late transactional write refused' : 'late EndTxn refused');
    },
    onState({ topic, state, transactions }, before) {
      if (state.leader < 0 || state.leader === before.leader) return;
      if (transactions.open.size > 0) note('new leader with a transaction open');
      if (topic === TRANSACTIONS_TOPIC && partitions.some((each) => each.transactions.open.size > 0))
        note('new coordinator with a transaction open');
    },
    onNewStart({ partition, startOffset }) {
      if (partition.transactions.firstOpenOffset < startOffset) note('log start inside a transaction');
    },
    onGaps({ partition: { committed, transactions } }, offsets) {
      const isMarker = (offset: number) => committed[offset]?.transaction?.marker !== undefined;
      if (offsets.some(isMarker)) note('marker compacted away');
      if (offsets.some((offset) => !isMarker(offset) && transactions.outcomeAt(offset) === 'abort'))
        note('aborted records compacted away');
    },
  };
}
