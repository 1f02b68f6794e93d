import {
  ALL_BROKERS,
  defaultMinInsync,
  describeTopicSettings,
  type NodeLayers,
  type SettingDescription,
  type Settings,
} from '@lograft/metadata';
import type { BrokerContext } from './context.ts';

type Context = Pick<BrokerContext, 'cluster' | 'config'>;

export function nodeLayers({ cluster: { image }, config }: Context): NodeLayers {
  return {
    broker: image.dynamicSettings(config.nodeId),
    cluster: image.dynamicSettings(ALL_BROKERS),
    started: config.settings,
  };
}

/** Every setting of a topic, set or not. */
export function describeTopic(
  context: Context,
  settings: Settings,
  replicationFactor: number,
): SettingDescription[] {
  const minInsyncReplicas = defaultMinInsync(
    context.cluster.image.defaultMinInsyncReplicas,
    replicationFactor,
  );
  return describeTopicSettings(settings, nodeLayers(context), minInsyncReplicas);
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
