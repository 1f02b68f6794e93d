import type { ChosenQuorums } from '../ledgers/quorums.ts';
import { faultIn, givenValue, quote, type Settings, suggest, valueOf } from './setting.ts';
import { type TopicSetting, topicSettings, used } from './topic-settings.ts';
import { saturate, splitList } from './value-types.ts';

/** What a topic's settings come to on one node. Kafka's largest long reads as the largest safe integer. */
export interface TopicConfig {
  readonly segmentBytes: number;
  readonly segmentMs: number;
  readonly segmentJitterMs: number;
  readonly indexIntervalBytes: number;
  readonly segmentIndexBytes: number;
  readonly flushMs: number;
  readonly flushMessages: number;
  readonly maxMessageBytes: number;
  readonly maxDecompressedBytes: number;
  readonly timestampBeforeMaxMs: number;
  readonly timestampAfterMaxMs: number;
  readonly timestampType: 'CreateTime' | 'LogAppendTime';
  /** Whether `cleanup.policy` has `compact`. */
  readonly compact: boolean;
  /** Whether `cleanup.policy` has `delete`. Without it, the two retention limits do not apply. */
  readonly deletes: boolean;
  /** "No limit" is the largest safe integer, here and in `retentionBytes`. */
  readonly retentionMs: number;
  readonly retentionBytes: number;
  readonly deleteRetentionMs: number;
  readonly minCleanableDirtyRatio: number;
  readonly minCompactionLagMs: number;
  readonly maxCompactionLagMs: number;
  readonly uncleanLeaderElection: boolean;
  /** The topic's own setting alone: the fallback must be the same on every node, so it is not resolved here. */
  readonly minInsyncReplicas: number | undefined;
  /** What the settings would make of a new topic. For one that exists, only `TopicState.isLedger` counts. */
  readonly isLedgerWanted: boolean;
  readonly ledgerQuorums: ChosenQuorums;
  readonly ledgerMaxEntries: number;
  readonly ledgerMaxBytes: number;
  readonly ledgerRollMs: number;
  /** No setting: the broker says so of the coordinators' topics. */
  readonly isInternal?: boolean;
}

type CheckedSettings =
  | { readonly ok: true; readonly settings: Settings; readonly withoutEffect: string[] }
  | { readonly ok: false; readonly message: string };

/** Refuses what Kafka answers with INVALID_CONFIG. Of a name given twice, the last value counts. */
export function checkTopicSettings(given: Iterable<{ name: string; value: string | null }>): CheckedSettings {
  const settings = new Map<string, string>();
  for (const { name, value } of given) {
    const setting = topicSettings.find((known) => known.name === name);
    if (setting === undefined) return { ok: false, message: unknownName(name) };
    if (value === null) return { ok: false, message: `Null value not supported for topic configs: ${name}` };
    settings.set(name, value);
  }
  const present = topicSettings.filter(({ name }) => settings.has(name));
  for (const setting of present) {
    const message = faultIn(setting, settings.get(setting.name) ?? '');
    if (message !== undefined) return { ok: false, message };
  }
  const { minCompactionLagMs, maxCompactionLagMs } = used;
  if (valueOf(minCompactionLagMs, settings) > valueOf(maxCompactionLagMs, settings)) {
    return { ok: false, message: `${minCompactionLagMs.name} must not exceed ${maxCompactionLagMs.name}.` };
  }
  const withoutEffect = present.filter(({ kind }) => kind === 'without-effect').map(({ name }) => name);
  return { ok: true, settings, withoutEffect };
}

function unknownName(name: string): string {
  const own = topicSettings.find(({ twins }) => twins.some(({ setting }) => setting.name === name));
  const names = topicSettings.map((setting) => setting.name);
  const ending = own === undefined ? suggest(name, names) : `; that is a node's name for ${own.name}.`;
  return `Unknown topic config name: ${quote(name)}${ending}`;
}

/** The topic's own text, else that of the first twin that the node sets, in the topic setting's unit. */
export function effectiveText(setting: TopicSetting, topic: Settings, node: Settings): string | undefined {
  const own = topic.get(setting.name);
  if (own !== undefined) return own.trim();
  for (const { setting: twin, scale } of setting.twins) {
    const text = node.get(twin.name)?.trim();
    if (text === undefined) continue;
    // -1 means "no limit" in any unit.
    return scale === 1 || Number(text) < 0 ? text : String(saturate(Number(text) * scale));
  }
  return undefined;
}

/** Both sets of settings have been checked. */
export function resolveTopicConfig(topic: Settings, node: Settings): TopicConfig {
  const resolve = <Value>(setting: TopicSetting<Value, string>): Value =>
    setting.type.read(effectiveText(setting, topic, node) ?? setting.defaultText);
  const chosen = (setting: TopicSetting<number>): number | undefined => {
    const text = effectiveText(setting, topic, node);
    return text === undefined ? undefined : setting.type.read(text);
  };
  return {
    segmentBytes: givenValue(used.internalSegmentBytes, topic) ?? resolve(used.segmentBytes),
    segmentMs: resolve(used.segmentMs),
    segmentJitterMs: resolve(used.segmentJitterMs),
    indexIntervalBytes: resolve(used.indexIntervalBytes),
    segmentIndexBytes: resolve(used.segmentIndexBytes),
    flushMs: resolve(used.flushMs),
    flushMessages: resolve(used.flushMessages),
    maxMessageBytes: resolve(used.maxMessageBytes),
    maxDecompressedBytes: resolve(used.maxDecompressedBytes),
    timestampBeforeMaxMs: resolve(used.timestampBeforeMaxMs),
    timestampAfterMaxMs: resolve(used.timestampAfterMaxMs),
    timestampType: resolve(used.timestampType),
    compact: resolve(used.cleanupPolicy).includes('compact'),
    deletes: resolve(used.cleanupPolicy).includes('delete'),
    retentionMs: negativeAsUnlimited(resolve(used.retentionMs)),
    retentionBytes: negativeAsUnlimited(resolve(used.retentionBytes)),
    deleteRetentionMs: resolve(used.deleteRetentionMs),
    minCleanableDirtyRatio: resolve(used.minCleanableDirtyRatio),
    minCompactionLagMs: resolve(used.minCompactionLagMs),
    maxCompactionLagMs: resolve(used.maxCompactionLagMs),
    uncleanLeaderElection: resolve(used.uncleanLeaderElection),
    minInsyncReplicas: givenValue(used.minInsyncReplicas, topic),
    isLedgerWanted: resolve(used.storageMode) === 'ledger',
    ledgerQuorums: {
      ensembleSize: chosen(used.ledgerEnsembleSize),
      writeQuorum: chosen(used.ledgerWriteQuorum),
      ackQuorum: chosen(used.ledgerAckQuorum),
    },
    ledgerMaxEntries: resolve(used.ledgerMaxEntries),
    ledgerMaxBytes: resolve(used.ledgerMaxBytes),
    ledgerRollMs: resolve(used.ledgerRollMs),
  };
}

/** A node's defaults as they apply to a ledger topic. Its file may ask for compaction long after the topic was made. */
export function withoutCompaction(node: Settings): Settings {
  const name = used.cleanupPolicy.twins[0]?.setting.name ?? '';
  const policies = node.get(name);
  if (policies === undefined) return node;
  return new Map(node).set(
    name,
    splitList(policies)
      .filter((policy) => policy !== 'compact')
      .join(),
  );
}

function negativeAsUnlimited(limit: number): number {
  return limit < 0 ? Number.MAX_SAFE_INTEGER : limit;
}
