export { GroupCoordinator, OFFSETS_TOPIC, type Requester } from './group-coordinator.ts';
export type { GroupSettings } from './group-settings.ts';
export { partitionFor } from './runtime/shards.ts';
