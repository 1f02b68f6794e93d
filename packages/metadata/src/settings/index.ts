export {
  describeClusterSettings,
  describeGroupSettings,
  describeNodeSetting,
  describeTopicSettings,
  type NodeLayers,
  type SettingDescription,
} from './describe.ts';
export { dynamicNodeSettings, faultInGroupBounds, groupOverrides, groupSettings } from './dynamic.ts';
export {
  faultIn,
  givenValue,
  isSecret,
  honoured,
  quote,
  refused,
  type Setting,
  type Settings,
  suggest,
  valueOf,
  withoutEffect,
} from './setting.ts';
export { followerThrottle, leaderThrottle, throttleRates } from './throttles.ts';
export {
  checkTopicSettings,
  resolveTopicConfig,
  type TopicConfig,
  withoutCompaction,
} from './topic-config.ts';
export { isIdleInMode, minInsyncReplicas, MISSING, topicSettings } from './topic-settings.ts';
export {
  boolean,
  className,
  double,
  int,
  listOf,
  long,
  MAX_INT,
  MAX_LONG,
  oneOf,
  secret,
  shaped,
  short,
  splitList,
  string,
} from './value-types.ts';
