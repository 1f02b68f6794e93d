import {
  checkTopicName,
  describeClusterSettings,
  describeGroupSettings,
  describeNodeSetting,
  replicationFactorOf,
  type SettingDescription,
} from '@lograft/metadata';
import { ConfigResourceType, DescribeConfigs, errorFields, type Refusal, refusal } from '@lograft/protocol';
import { screenDescribeConfigs } from '../access/screens/settings.ts';
import type { BrokerContext } from '../context.ts';
import { limitPartitions, UNKNOWN_TOPIC } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';
import { describeTopic, nodeLayers, toConfigEntry } from '../topic-settings.ts';

type Context = Pick<BrokerContext, 'cluster' | 'config' | 'nodeSettings'>;
type Described = { readonly ok: true; readonly settings: SettingDescription[] } | Refusal;

/** DescribeConfigs lists the settings of a topic, a group or this broker, with where each value comes from. */
export function describeConfigs(context: Context): Handler {
  return defineHandler(DescribeConfigs, screenDescribeConfigs, (request) => {
    limitPartitions(context, [request.resources]);
    // Each resource once, or a small request could ask for a reply of any size.
    const resources = new Map(
      request.resources.map((each) => [`${each.resourceType} ${each.resourceName}`, each]),
    );
    const results = [...resources.values()].map(({ resourceType, resourceName, configurationKeys }) => {
      const described = describe(context, resourceType, resourceName);
      const keys = new Set(configurationKeys);
      const settings = described.ok
        ? described.settings.filter(({ name }) => keys.size === 0 || keys.has(name))
        : [];
      const configs = settings.map((setting) => ({
        ...toConfigEntry(setting),
        configType: setting.type,
        synonyms: request.includeSynonyms ? setting.synonyms : [],
        documentation: request.includeDocumentation ? setting.documentation : null,
      }));
      return { ...errorFields(described), resourceType, resourceName, configs };
    });
    return { results };
  });
}

function describe(context: Context, resourceType: number, name: string): Described {
  if (resourceType === ConfigResourceType.TOPIC) {
    const topic = context.cluster.image.topicNamed(name);
    if (topic === undefined) return checkTopicName(name) ?? UNKNOWN_TOPIC;
    const [first] = topic.partitions;
    return { ok: true, settings: describeTopic(context, topic, first ? replicationFactorOf(first) : 0) };
  }
  const { config, cluster, nodeSettings } = context;
  const layers = nodeLayers(context);
  if (resourceType === ConfigResourceType.GROUP) {
    if (name === '') return refusal('INVALID_REQUEST', 'The group id is empty.');
    const own = cluster.image.groupSettings.get(name) ?? new Map<string, string>();
    return { ok: true, settings: describeGroupSettings(own, layers, nodeSettings) };
  }
  if (resourceType !== ConfigResourceType.BROKER) {
    return refusal('INVALID_REQUEST', `Resource type ${resourceType} has no settings here.`);
  }
  if (name === '') return { ok: true, settings: describeClusterSettings(layers.cluster) };
  if (name !== String(config.nodeId))
    return refusal('INVALID_REQUEST', `This is broker ${config.nodeId}, which can describe only itself.`);
  return { ok: true, settings: nodeSettings.map((setting) => describeNodeSetting(setting, layers)) };
}
