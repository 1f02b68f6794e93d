export * from './acls/index.ts';
export * from './controller-apis.ts';
export { type Release, THIS_RELEASE } from './formats.ts';
export * from './health/index.ts';
export { Image, settingsList, settingsMap, type TopicState } from './image.ts';
export * from './ledgers/index.ts';
export { defaultMinInsync, effectiveMinInsync } from './min-insync.ts';
export * from './reassignment.ts';
export {
  ALL_BROKERS,
  Election,
  encodeRecords,
  type MetadataRecord,
  NO_LEADER,
  type PartitionState,
  type Registration,
} from './records.ts';
export * from './settings/index.ts';
export { settingsOwner } from './settings-owner.ts';
export { checkTopicName, isReservedTopic, RESERVED_NAMES } from './topic-name.ts';
export * from './users/index.ts';
