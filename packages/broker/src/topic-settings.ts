import {
  defaultMinInsync,
  describeTopicSettings,
  type SettingDescription,
  type Settings,
} from '@lograft/metadata';
import type { BrokerContext } from './context.ts';

/** Every setting of a topic, set or not. */
export function describeTopic(
  { cluster, config }: Pick<BrokerContext, 'cluster' | 'config'>,
  settings: Settings,
  replicationFactor: number,
): SettingDescription[] {
  const minInsyncReplicas = defaultMinInsync(cluster.image.defaultMinInsyncReplicas, replicationFactor);
  return describeTopicSettings(settings, config.settings, minInsyncReplicas);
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
