import { honoured, int, long } from '@lograft/metadata/settings';

/** Of a broker, as the owner of ledger partitions. */
export const ledgers = {
  requestTimeoutMs: honoured(
    'ledger.request.timeout.ms',
    int(1),
    '3000',
    'A bookie that takes longer to answer has failed, and is replaced in the open ledger if there is a spare.',
  ),
  speculativeReadMs: honoured(
    'ledger.read.speculative.ms',
    int(1),
    '50',
    'A read that one bookie has not answered in this time goes to the next as well.',
  ),
  snapshotIntervalBytes: honoured(
    'ledger.snapshot.interval.bytes',
    long(1),
    '16777216',
    "How often a ledger gets a snapshot of its partition's producers. A new owner reads what follows the last.",
  ),
};
