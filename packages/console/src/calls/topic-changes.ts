import * as z from 'zod/mini';
import { type CallTable, defineCall, integer, name, text } from '../call.ts';

const CHANGE = { isChange: true } as const;

export const topicChanges: CallTable<'createTopic' | 'configureTopic' | 'growTopic' | 'deleteTopic'> = {
  createTopic: defineCall(
    'createTopic',
    z.strictObject({
      topic: name,
      partitionCount: z.optional(integer(1)),
      replicationFactor: z.optional(integer(1)),
      configs: z.optional(z.record(name, text)),
    }),
    async ({ topic, partitionCount, replicationFactor, configs }, { admin }) => {
      await admin.createTopic({ name: topic, partitions: partitionCount, replicationFactor, configs });
      return {};
    },
    CHANGE,
  ),

  configureTopic: defineCall(
    'configureTopic',
    z.strictObject({ topic: name, changes: z.record(name, z.nullable(text)) }),
    async ({ topic, changes }, { admin }) => {
      await admin.alterConfigs({ topic }, changes);
      return {};
    },
    CHANGE,
  ),

  growTopic: defineCall(
    'growTopic',
    z.strictObject({ topic: name, partitionCount: integer(1) }),
    async ({ topic, partitionCount }, { admin }) => {
      await admin.createPartitions(topic, { partitions: partitionCount });
      return {};
    },
    CHANGE,
  ),

  deleteTopic: defineCall(
    'deleteTopic',
    z.strictObject({ topic: name }),
    async ({ topic }, { admin }) => {
      await admin.deleteTopic(topic);
      return {};
    },
    CHANGE,
  ),
};
