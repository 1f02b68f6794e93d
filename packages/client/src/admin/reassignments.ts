import { AlterPartitionReassignments, ListPartitionReassignments } from '@lograft/protocol';
import * as z from 'zod/mini';
import { accepted } from '../client-error.ts';
import { Answers, byTopic, partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import { checkOptions, either, flag, listOf, required, rule, wholeNumber } from '../option-rules.ts';
import { checkPartitions, partitionRules } from './arguments.ts';
import type { Calls } from './calls.ts';
import { comparePartitions } from './order.ts';
import type {
  NewPartitionReassignment,
  PartitionReassignment,
  ReassignmentOptions,
} from './reassignment-types.ts';

export async function alterPartitionReassignments(
  calls: Calls,
  moves: readonly NewPartitionReassignment[],
  options: ReassignmentOptions,
): Promise<void> {
  checkPartitions('alterPartitionReassignments', moves, {
    ...partitionRules,
    replicas: required(either(listOf(wholeNumber(0)), rule('null', z.null()))),
  });
  checkOptions('alterPartitionReassignments', options, { allowReplicationFactorChange: flag });
  if (moves.length === 0) return;
  const { allowReplicationFactorChange = true } = options;
  const topics = byTopic(moves).map(([name, own]) => ({
    name,
    partitions: own.map(({ partition, replicas }) => ({ partitionIndex: partition, replicas })),
  }));
  const request = { topics, allowReplicationFactorChange, timeoutMs: calls.brokerTimeoutMs };
  const versions = { min: allowReplicationFactorChange ? 0 : 1 };
  await calls.change('reassign partitions', async (controller) => {
    const response = await controller.request(AlterPartitionReassignments, request, { versions });
    const answers = new Answers<{ errorCode: number; errorMessage: string | null }>();
    for (const { name, partitions } of accepted(response, 'the reassignment').responses)
      for (const answer of partitions) answers.add(name, answer.partitionIndex, answer);
    for (const move of moves) accepted(answers.for(move), partitionLabel(move));
  });
}

export async function listPartitionReassignments(
  calls: Calls,
  places: readonly TopicPartition[] | undefined,
): Promise<PartitionReassignment[]> {
  if (places !== undefined) checkPartitions('listPartitionReassignments', places, partitionRules);
  const topics =
    places &&
    byTopic(places).map(([name, own]) => ({ name, partitionIndexes: own.map(({ partition }) => partition) }));
  const request = { topics: topics ?? null, timeoutMs: calls.brokerTimeoutMs };
  const response = await calls.read('list reassignments', async () =>
    accepted(await calls.cluster.askAny(ListPartitionReassignments, request), 'its reassignments'),
  );
  return response.topics
    .flatMap(({ name, partitions }) =>
      partitions.map(({ partitionIndex, ...move }) => ({ topic: name, partition: partitionIndex, ...move })),
    )
    .sort(comparePartitions);
}
