import { DescribeLogDirs, ElectionType, ElectLeaders, errorName, UnregisterBroker } from '@lograft/protocol';
import { accepted, FinalError } from '../client-error.ts';
import { Answers, byTopic, partitionLabel, type TopicPartition } from '../cluster/topic.ts';
import { checkOptions, required, wholeNumber } from '../option-rules.ts';
import { checkPartitions, partitionRules } from './arguments.ts';
import type { Calls } from './calls.ts';
import type { LogDirectory } from './types.ts';

export async function describeLogDirs(calls: Calls, brokerId: number): Promise<LogDirectory[]> {
  checkOptions('describeLogDirs', { brokerId }, { brokerId: required(wholeNumber(0)) });
  const subject = `the logs of broker ${brokerId}`;
  const { results } = await calls.read(`describe ${subject}`, async () => {
    const { brokers } = await calls.cluster.metadata([]);
    if (!brokers.some(({ nodeId }) => nodeId === brokerId))
      throw new FinalError('BROKER_NOT_AVAILABLE', `The cluster has no live broker ${brokerId}.`);
    return accepted(await calls.cluster.broker(brokerId).request(DescribeLogDirs, { topics: null }), subject);
  });
  return results.map(({ logDir, totalBytes, usableBytes, topics }) => ({
    path: logDir,
    totalBytes: totalBytes < 0 ? undefined : totalBytes,
    usableBytes: usableBytes < 0 ? undefined : usableBytes,
    replicas: topics.flatMap(({ name, partitions }) =>
      partitions.map(({ partitionIndex, partitionSize }) => ({
        topic: name,
        partition: partitionIndex,
        sizeBytes: partitionSize,
      })),
    ),
  }));
}

export async function electLeaders(
  calls: Calls,
  places: readonly TopicPartition[],
): Promise<TopicPartition[]> {
  checkPartitions('electLeaders', places, partitionRules);
  if (places.length === 0) return [];
  const request = {
    electionType: ElectionType.PREFERRED,
    topicPartitions: byTopic(places).map(([topic, own]) => ({
      topic,
      partitions: own.map(({ partition }) => partition),
    })),
    timeoutMs: calls.brokerTimeoutMs,
  };
  return calls.change('elect preferred leaders', async (controller) => {
    const response = accepted(await controller.request(ElectLeaders, request), 'elections');
    const answers = new Answers<{ errorCode: number; errorMessage: string | null }>();
    for (const { topic, partitionResult } of response.replicaElectionResults)
      for (const result of partitionResult) answers.add(topic, result.partitionId, result);
    return places.filter((place) => {
      const answer = answers.for(place);
      const error = answer && errorName(answer.errorCode);
      if (error === 'PREFERRED_LEADER_NOT_AVAILABLE') return true;
      if (error !== 'ELECTION_NOT_NEEDED') accepted(answer, partitionLabel(place));
      return false;
    });
  });
}

export async function unregisterBroker(calls: Calls, brokerId: number): Promise<void> {
  checkOptions('unregisterBroker', { brokerId }, { brokerId: required(wholeNumber(0)) });
  const subject = `broker ${brokerId}`;
  await calls.change(`unregister ${subject}`, async (controller) =>
    accepted(await controller.request(UnregisterBroker, { brokerId }), subject),
  );
}
