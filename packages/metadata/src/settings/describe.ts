import type { Quorums } from '../ledgers/records.ts';
import { dynamicNodeSettings, groupSettings } from './dynamic.ts';
import { canonicalText, isSecret, type Setting, type Settings } from './setting.ts';
import { effectiveText, withoutCompaction } from './topic-config.ts';
import { isLedgerSetting, topicSettings, used } from './topic-settings.ts';
import { TYPE_IDS } from './value-types.ts';

/** Where a value comes from, by Kafka's ids. */
const SOURCE = { topic: 1, broker: 2, cluster: 3, started: 4, default: 5, group: 8 } as const;
const LAYERS = ['broker', 'cluster', 'started'] as const;

/** A broker's settings, the strongest first: set for it at run time, set for all brokers, and given at its start. */
export type NodeLayers = Readonly<Record<(typeof LAYERS)[number], Settings>>;

interface Synonym {
  readonly name: string;
  readonly value: string | null;
  readonly source: number;
}

/** One entry of a DescribeConfigs reply. */
export interface SettingDescription extends Synonym {
  readonly type: number;
  readonly readOnly: boolean;
  readonly sensitive: boolean;
  readonly documentation: string;
  /** Every value that could apply, the winner first. */
  readonly synonyms: Synonym[];
}

const PREFACE = {
  honoured: '',
  'without-effect': 'Without effect: ',
  refused: 'Only the default is accepted: ',
};

function describe(
  setting: Setting,
  text: string | null,
  synonyms: Synonym[],
  readOnly: boolean,
): SettingDescription {
  const sensitive = isSecret(setting);
  return {
    name: setting.name,
    value: text === null || sensitive ? null : canonicalText(setting, text),
    source: synonyms[0]?.source ?? SOURCE.default,
    type: TYPE_IDS[setting.type.name],
    readOnly,
    sensitive,
    documentation: PREFACE[setting.kind] + setting.documentation,
    synonyms: sensitive ? synonyms.map((synonym) => ({ ...synonym, value: null })) : synonyms,
  };
}

function givenSynonyms(candidates: readonly Setting[], settings: Settings, source: number): Synonym[] {
  return candidates.flatMap((setting) => {
    const text = settings.get(setting.name);
    return text === undefined ? [] : { name: setting.name, value: canonicalText(setting, text), source };
  });
}

/**
 * `family` is one limit in each of its units. As in Kafka, the list begins where `name` first has a value, so a
 * `log.retention.hours` that is given alone is no synonym, and no source, of `retention.ms`.
 */
function nodeSynonyms(name: string | undefined, family: readonly Setting[], node: NodeLayers): Synonym[] {
  const defaults = family
    .filter(({ defaultText }) => defaultText !== null)
    .map((setting) => ({ name: setting.name, value: setting.defaultText, source: SOURCE.default }));
  const all = [...LAYERS.flatMap((layer) => givenSynonyms(family, node[layer], SOURCE[layer])), ...defaults];
  const first = all.findIndex((synonym) => synonym.name === name);
  return first < 0 ? [] : all.slice(first);
}

export function describeNodeSetting(setting: Setting, node: NodeLayers): SettingDescription {
  const twins = topicSettings.find((each) => each.twins.some((twin) => twin.setting === setting))?.twins;
  const synonyms = nodeSynonyms(setting.name, twins?.map((twin) => twin.setting) ?? [setting], node);
  return describe(setting, synonyms[0]?.value ?? null, synonyms, !dynamicNodeSettings.includes(setting));
}

/** Only what was set at run time for all brokers. */
export function describeClusterSettings(cluster: Settings): SettingDescription[] {
  return dynamicNodeSettings.flatMap((setting) => {
    const synonyms = givenSynonyms([setting], cluster, SOURCE.cluster);
    return synonyms.map(({ value }) => describe(setting, value, synonyms, false));
  });
}

/** `declared` has the node's settings, among which are the twins of a group's. */
export function describeGroupSettings(
  group: Settings,
  node: NodeLayers,
  declared: readonly Setting[],
): SettingDescription[] {
  return groupSettings.map((setting) => {
    const twins = declared.filter(({ name }) => name === setting.twinName);
    const synonyms = [
      ...givenSynonyms([setting], group, SOURCE.group),
      ...nodeSynonyms(setting.twinName, twins, node),
    ];
    return describe(setting, synonyms[0]?.value ?? null, synonyms, false);
  });
}

/** Sorted by name. The order shows through in Kafka's topics tool, and ours must be able to predict it. */
export function describeTopicSettings(
  topic: Settings,
  node: NodeLayers,
  defaultMinInsyncReplicas: number,
  /** Of a ledger topic alone. */
  quorums?: Quorums,
): SettingDescription[] {
  const defaults = new Map([...node.started, ...node.cluster, ...node.broker]);
  const effective = quorums ? withoutCompaction(defaults) : defaults;
  const workedOut = new Map<Setting, number | undefined>([
    [used.minInsyncReplicas, defaultMinInsyncReplicas],
    [used.ledgerEnsembleSize, quorums?.ensembleSize],
    [used.ledgerWriteQuorum, quorums?.writeQuorum],
    [used.ledgerAckQuorum, quorums?.ackQuorum],
  ]);
  const isShownUnset = (setting: Setting): boolean =>
    setting !== used.internalSegmentBytes && (quorums !== undefined || !isLedgerSetting(setting.name));
  return topicSettings
    .filter((setting) => topic.has(setting.name) || isShownUnset(setting))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((setting) => {
      const ownDefault = workedOut.get(setting)?.toString();
      const twins = setting.twins.map((twin) => ({
        ...twin.setting,
        defaultText: ownDefault ?? twin.setting.defaultText,
      }));
      const synonyms = [
        ...givenSynonyms([setting], topic, SOURCE.topic),
        ...nodeSynonyms(twins[0]?.name, twins, node),
      ];
      if (setting === used.storageMode) return describeMode(quorums ? 'ledger' : 'isr', synonyms);
      const text = effectiveText(setting, topic, effective) ?? ownDefault ?? setting.defaultText;
      return describe(setting, text, synonyms, false);
    });
}

/** The mode was fixed at creation, so a default that says otherwise is no source of it. */
function describeMode(value: string, synonyms: Synonym[]): SettingDescription {
  const agreeing = synonyms.filter((synonym) => synonym.value === value);
  const own = { name: used.storageMode.name, value, source: SOURCE.topic };
  return describe(used.storageMode, value, agreeing.length > 0 ? agreeing : [own], false);
}
