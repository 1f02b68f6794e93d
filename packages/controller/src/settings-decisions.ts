import {
  ALL_BROKERS,
  type Image,
  type MetadataRecord,
  type ReplaceSettings,
  type Settings,
  settingsMap,
  settingsOwner,
} from '@lograft/metadata';
import { ConfigResourceType, errorFields, refusal, type RequestOf } from '@lograft/protocol';
import type { ControllerConfig, Decision } from './decision.ts';
import { settlePartitions } from './partition-decisions.ts';

type Request = RequestOf<typeof ReplaceSettings>;
type Outcome = ReturnType<typeof errorFields> & { readonly isStale?: boolean };

/** Any name can be given settings, whether or not there is such a group, and every node holds them all. */
const MAX_GROUPS = 10_000;
const TOO_MANY_GROUPS = refusal(
  'POLICY_VIOLATION',
  `At most ${MAX_GROUPS} groups may have settings of their own.`,
);
const DONE = errorFields({ ok: true });

/**
 * Each change succeeds or fails by itself. What follows for partitions is part of the same decision: under a lower
 * `min.insync.replicas` a small ISR commits again, so those that left it must stop being eligible in that very step.
 */
export function replaceSettings(
  image: Image,
  config: ControllerConfig,
  { changes }: Request,
): Decision<{ outcomes: Outcome[] }> {
  const records: MetadataRecord[] = [];
  // The broker that asks has checked the change against the settings that it started with.
  const node = { nodeId: ALL_BROKERS, settings: new Map<string, string>(), voters: config.voters };
  let groupCount = image.groupSettings.size;

  function replace(change: Request['changes'][number]): Outcome {
    const owner = settingsOwner(image, change.resourceType, change.key, node);
    if (!owner.ok) return errorFields(owner);
    const next = settingsMap(change.next);
    if (areSame(owner.current, next)) return DONE;
    if (!areSame(owner.current, settingsMap(change.current))) return { ...DONE, isStale: true };
    const fault = owner.check(next);
    if (fault !== undefined) return errorFields(fault);
    const isNewGroup = change.resourceType === ConfigResourceType.GROUP && owner.current.size === 0;
    if (isNewGroup && ++groupCount > MAX_GROUPS) return errorFields(TOO_MANY_GROUPS);
    records.push(owner.record(next));
    return DONE;
  }

  const outcomes = changes.map(replace);
  return { ok: true, records: records.concat(consequences(image, config, records)), reply: { outcomes } };
}

function consequences(
  image: Image,
  config: ControllerConfig,
  records: readonly MetadataRecord[],
): MetadataRecord[] {
  const topicSettings = new Map<string, Settings>();
  let clusterSettings: Settings | undefined;
  for (const { kind, value } of records) {
    if (kind === 'topicSettings') topicSettings.set(value.id, settingsMap(value.settings));
    if (kind === 'brokerSettings' && value.brokerId === ALL_BROKERS)
      clusterSettings = settingsMap(value.settings);
  }
  if (clusterSettings !== undefined)
    return settlePartitions(image, config, { topicSettings, clusterSettings });
  const changed = [...topicSettings.keys()].flatMap((id) => image.topics.get(id) ?? []);
  return settlePartitions(image, config, { topicSettings }, changed);
}

function areSame(a: Settings, b: Settings): boolean {
  return a.size === b.size && [...a].every(([name, text]) => b.get(name) === text);
}
