// What brokers and groups may be given at run time. Whatever is accepted here takes effect without a restart.
import { faultIn, givenValue, honoured, quote, type Setting, type Settings, suggest } from './setting.ts';
import { throttleRates } from './throttles.ts';
import { resolveTopicConfig } from './topic-config.ts';
import { topicSettings, used } from './topic-settings.ts';
import { int } from './value-types.ts';

/** The throttles, and the defaults for topics under their first names, which outrank the coarser ones of a file. */
export const dynamicNodeSettings: readonly Setting[] = [
  ...topicSettings.filter(({ kind }) => kind === 'honoured').flatMap(({ twins }) => twins[0]?.setting ?? []),
  ...throttleRates,
];

/** The controller decides by these, so one broker cannot have a value of its own. */
const CLUSTER_WIDE = [used.minInsyncReplicas.name, used.uncleanLeaderElection.name];

export function faultInClusterScope(settings: Settings): string | undefined {
  const name = CLUSTER_WIDE.find((each) => settings.has(each));
  return name && `${name} can be set for a topic or for all brokers, but not for one broker.`;
}

export function faultInBrokerSettings(settings: Settings): string | undefined {
  for (const [name, text] of settings) {
    const setting = dynamicNodeSettings.find((each) => each.name === name);
    const fault = setting === undefined ? notDynamic(name) : faultIn(setting, text);
    if (fault !== undefined) return fault;
  }
  const { minCompactionLagMs, maxCompactionLagMs } = resolveTopicConfig(new Map(), settings);
  return minCompactionLagMs > maxCompactionLagMs
    ? 'log.cleaner.min.compaction.lag.ms must not exceed log.cleaner.max.compaction.lag.ms.'
    : undefined;
}

function notDynamic(name: string): string {
  const finer = topicSettings.find(({ twins }) => twins.some(({ setting }) => setting.name === name))
    ?.twins[0];
  const ending = finer && dynamicNodeSettings.includes(finer.setting) ? `; ${finer.setting.name} can.` : '.';
  return `${quote(name)} cannot be changed while a broker runs${ending}`;
}

interface GroupSetting extends Setting<number> {
  /** The node's settings that stand in for it, and that bound it. */
  readonly twinName: string;
  readonly minName: string;
  readonly maxName: string;
}

function ofConsumerGroup(ending: string, documentation: string): GroupSetting {
  return {
    ...honoured(`consumer.${ending}`, int(1), null, documentation),
    twinName: `group.consumer.${ending}`,
    minName: `group.consumer.min.${ending}`,
    maxName: `group.consumer.max.${ending}`,
  };
}

const sessionTimeoutMs = ofConsumerGroup(
  'session.timeout.ms',
  'With the consumer protocol, a member that is silent for this long is removed.',
);
const heartbeatIntervalMs = ofConsumerGroup(
  'heartbeat.interval.ms',
  "With the consumer protocol, the time between a member's heartbeats.",
);

export const groupSettings: readonly GroupSetting[] = [heartbeatIntervalMs, sessionTimeoutMs];

/** What a group has in place of the node's values. */
export function groupOverrides(settings: Settings | undefined): {
  readonly sessionTimeoutMs: number | undefined;
  readonly heartbeatIntervalMs: number | undefined;
} {
  return {
    sessionTimeoutMs: settings && givenValue(sessionTimeoutMs, settings),
    heartbeatIntervalMs: settings && givenValue(heartbeatIntervalMs, settings),
  };
}

export function faultInGroupSettings(settings: Settings): string | undefined {
  const names = groupSettings.map(({ name }) => name);
  for (const [name, text] of settings) {
    const setting = groupSettings.find((each) => each.name === name);
    if (setting === undefined) return `Unknown group config name: ${quote(name)}${suggest(name, names)}`;
    const fault = faultIn(setting, text);
    if (fault !== undefined) return fault;
  }
  return undefined;
}

/** Holds sound settings to the bounds of a node, whose values `nodeValue` gives by name. */
export function faultInGroupBounds(
  settings: Settings,
  nodeValue: (name: string) => number,
): string | undefined {
  for (const setting of groupSettings) {
    const { name, minName, maxName } = setting;
    const value = givenValue(setting, settings);
    if (value === undefined) continue;
    if (value < nodeValue(minName))
      return `${name} must be at least ${minName}, which is ${nodeValue(minName)}.`;
    if (value > nodeValue(maxName))
      return `${name} must not exceed ${maxName}, which is ${nodeValue(maxName)}.`;
  }
  const effective = (setting: GroupSetting): number =>
    givenValue(setting, settings) ?? nodeValue(setting.twinName);
  return settings.size > 0 && effective(heartbeatIntervalMs) >= effective(sessionTimeoutMs)
    ? `${heartbeatIntervalMs.name} must be less than ${sessionTimeoutMs.name}.`
    : undefined;
}
