import {
  ALL_BROKERS,
  defaultMinInsync,
  describeTopicSettings,
  expectedBookieCount,
  type NodeLayers,
  type Quorums,
  quorumsOfTopic,
  type SettingDescription,
  type TopicState,
} from '@lograft/metadata';
import type { BrokerContext } from './context.ts';

type Context = Pick<BrokerContext, 'cluster' | 'config'>;
type ConfiguredTopic = Pick<TopicState, 'name' | 'settings' | 'isLedger'>;

export function nodeLayers({ cluster: { image }, config }: Context): NodeLayers {
  return {
    broker: image.dynamicSettings(config.nodeId),
    cluster: image.dynamicSettings(ALL_BROKERS),
    started: config.settings,
  };
}

/** Undefined unless it is a ledger topic. */
function quorumsOf({ cluster: { image }, config }: Context, topic: ConfiguredTopic): Quorums | undefined {
  if (!topic.isLedger) return undefined;
  const bookieCount = expectedBookieCount(image, config.voters);
  return quorumsOfTopic(topic.settings, image.effectiveSettings(config), bookieCount);
}

export function warnIfFragile(context: Context & Pick<BrokerContext, 'host'>, topic: ConfiguredTopic): void {
  if (quorumsOf(context, topic)?.ackQuorum !== 1) return;
  context.host.logger.warn(
    { topic: topic.name },
    `Topic ${topic.name} has an ack quorum of 1, so it survives the loss of no bookie`,
  );
}

/** Every setting of a topic, set or not. */
export function describeTopic(
  context: Context,
  topic: ConfiguredTopic,
  replicationFactor: number,
): SettingDescription[] {
  const minInsyncReplicas = defaultMinInsync(
    context.cluster.image.defaultMinInsyncReplicas,
    replicationFactor,
  );
  return describeTopicSettings(
    topic.settings,
    nodeLayers(context),
    minInsyncReplicas,
    quorumsOf(context, topic),
  );
}

export function toConfigEntry({ name, value, readOnly, source, sensitive }: SettingDescription): {
  name: string;
  value: string | null;
  readOnly: boolean;
  configSource: number;
  isSensitive: boolean;
} {
  return { name, value, readOnly, configSource: source, isSensitive: sensitive };
}
