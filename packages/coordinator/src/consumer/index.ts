import type { ConsumerGroupKind } from '../group.ts';
import { ConsumerGroup } from './consumer-group.ts';
import { checkHeartbeat } from './heartbeat.ts';
import { checkUpgrade } from './migration.ts';
import { RECORD_TYPES } from './records.ts';

export const consumerGroupKind: ConsumerGroupKind = {
  recordTypes: RECORD_TYPES,
  create: (context) => new ConsumerGroup(context),
  checkHeartbeat,
  checkUpgrade,
};
