import type { ConfigValue } from '@lograft/client/node';
import { counted } from '../progress.ts';

export interface LedgerStorage {
  readonly ensembleSize: number;
  readonly writeQuorum: number;
  readonly ackQuorum: number;
  readonly survivesBookieLosses: number;
}

/** Undefined for a topic that is not stored in ledgers. */
export function ledgerStorageOf(settings: readonly ConfigValue[]): LedgerStorage | undefined {
  const valueOf = (wanted: string): string | null | undefined =>
    settings.find(({ name }) => name === wanted)?.value;
  if (valueOf('storage.mode') !== 'ledger') return undefined;
  const ackQuorum = Number(valueOf('ledger.ack.quorum'));
  return {
    ensembleSize: Number(valueOf('ledger.ensemble.size')),
    writeQuorum: Number(valueOf('ledger.write.quorum')),
    ackQuorum,
    // Only the ack quorum is sure to have an entry when it is acknowledged.
    survivesBookieLosses: ackQuorum - 1,
  };
}

export function ledgerStorageLines(topic: string, storage: LedgerStorage | undefined): string[] {
  if (storage === undefined) return [];
  const { ensembleSize, writeQuorum, ackQuorum, survivesBookieLosses } = storage;
  const quorums = `ensemble size ${ensembleSize}, write quorum ${writeQuorum}, ack quorum ${ackQuorum}`;
  return [
    survivesBookieLosses > 0
      ? `Topic ${topic} is stored in ledgers (${quorums}), and survives the loss of ${counted(survivesBookieLosses, 'bookie')}.`
      : `WARNING: Topic ${topic} is stored in ledgers (${quorums}), and survives no loss of a bookie.`,
  ];
}
