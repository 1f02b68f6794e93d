// What a ledger topic's settings must be. `defaults` are a node's settings, and all of them have been checked one by one.
import { type Refusal, refusal } from '@lograft/protocol';
import { givenValue, type Settings } from '../settings/setting.ts';
import { resolveTopicConfig } from '../settings/topic-config.ts';
import { used } from '../settings/topic-settings.ts';
import { isReservedTopic } from '../topic-name.ts';
import { faultInQuorums, resolveQuorums } from './quorums.ts';
import type { Quorums } from './records.ts';

const { storageMode } = used;

/** The mode of a new topic: its own, or else the default unless only replicas will do. */
export function isLedgerAtCreation(name: string, settings: Settings, defaults: Settings): boolean {
  const { compact, isLedgerWanted } = resolveTopicConfig(settings, defaults);
  return isLedgerWanted && (settings.has(storageMode.name) || !(compact || isReservedTopic(name)));
}

/** Those of the topic's next ledger. */
export function quorumsOfTopic(settings: Settings, defaults: Settings, bookieCount: number): Quorums {
  return resolveQuorums(resolveTopicConfig(settings, defaults).ledgerQuorums, bookieCount);
}

export function checkMode(settings: Settings, isLedger: boolean): Refusal | undefined {
  const mode = isLedger ? 'ledger' : 'isr';
  if ((givenValue(storageMode, settings) ?? mode) === mode) return undefined;
  return refusal(
    'INVALID_CONFIG',
    `storage.mode is fixed when a topic is created, and this one's is ${mode}.`,
  );
}

export function checkLedgerTopic(
  settings: Settings,
  defaults: Settings,
  bookieCount: number,
): Refusal | undefined {
  if (resolveTopicConfig(settings, defaults).compact) {
    const remedy = settings.has('cleanup.policy')
      ? 'Compaction takes storage.mode=isr.'
      : 'log.cleanup.policy has compact, so the topic needs a cleanup.policy of its own.';
    return refusal(
      'INVALID_CONFIG',
      `A ledger topic cannot be compacted, as ledgers are never rewritten. ${remedy}`,
    );
  }
  const quorums = quorumsOfTopic(settings, defaults, bookieCount);
  const disorder = faultInQuorums(quorums);
  if (disorder !== undefined) return refusal('INVALID_CONFIG', disorder);
  if (quorums.ensembleSize <= bookieCount) return undefined;
  return refusal(
    'INVALID_REPLICATION_FACTOR',
    bookieCount === 0
      ? 'A ledger topic needs bookies, and the cluster has none: add bookie to process.roles.'
      : `An ensemble of ${quorums.ensembleSize} needs as many bookies, and the cluster has ${bookieCount}.`,
  );
}

/** The order of the quorums that a node gives as defaults, whatever the number of bookies. */
export function faultInDefaultQuorums(defaults: Settings): string | undefined {
  return faultInQuorums(quorumsOfTopic(new Map(), defaults, Infinity))?.replaceAll('ledger.', 'log.ledger.');
}
