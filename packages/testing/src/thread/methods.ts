// What a test can ask of a running cluster, under the names by which it asks.
import type { Side } from '@lograft/faults/live';
import type { NewRecord, ReadOptions, RequestFaultOptions, TopicOptions, WaitOptions } from '../types.ts';
import {
  cutPower,
  fillDisk,
  healBrokers,
  healCluster,
  isolate,
  restart,
  settle,
  stop,
} from './broker-faults.ts';
import type { Call } from './call.ts';
import { awaitNewLeaders } from './commits.ts';
import {
  committedOffsets,
  coordinatorOf,
  moveCoordinator,
  waitForCaughtUpGroup,
  waitForStableGroup,
} from './groups.ts';
import { expectSpread } from './members.ts';
import { expectFullIsr, leaderOf, moveLeader, topicNamed } from './partitions.ts';
import { readTopic, waitForRecords } from './reading.ts';
import { describePartitions } from './report.ts';
import { issueCertificate } from './security.ts';
import { seed } from './seeding.ts';
import { advanceClock } from './time.ts';
import { createTopics } from './topics.ts';

export const methods = {
  createTopic: (call: Call, topic: TopicOptions) => createTopics(call, [topic]),
  seed: (call: Call, topic: string, records: readonly NewRecord[]) =>
    seed(call, topicNamed(call, topic), records),
  records: (call: Call, topic: string, options: ReadOptions) =>
    readTopic(call, topicNamed(call, topic), options),
  partitions: (call: Call, topic: string) => describePartitions(call.fleet, topicNamed(call, topic)),
  committedOffsets,
  issueCertificate,

  leaderOf: (call: Call, topic: string, partition: number, options: WaitOptions) =>
    leaderOf(call.limitedBy(options), topicNamed(call, topic), partition),
  coordinatorOf: (call: Call, groupId: string, options: WaitOptions) =>
    coordinatorOf(call.limitedBy(options), groupId),
  waitForFullIsr: (call: Call, topic: string, options: WaitOptions) =>
    call.limitedBy(options).until(async () => {
      await expectFullIsr(call, topicNamed(call, topic));
      expectSpread(call.fleet);
    }),
  waitForStableGroup: (
    call: Call,
    groupId: string,
    options: WaitOptions & { members?: number | undefined },
  ) => waitForStableGroup(call.limitedBy(options), groupId, options.members),
  waitForCaughtUpGroup: (call: Call, groupId: string, topic: string, options: WaitOptions) =>
    waitForCaughtUpGroup(call.limitedBy(options), groupId, topicNamed(call, topic)),
  waitForRecords: (call: Call, topic: string, count: number, options: WaitOptions & ReadOptions) =>
    waitForRecords(call.limitedBy(options), topic, count, options),

  async moveLeader(call: Call, topic: string, partition: number, id: number): Promise<void> {
    await moveLeader(call, topicNamed(call, topic), partition, id);
    await awaitNewLeaders(call);
  },
  moveCoordinator,
  dropNextReply: (call: Call, api: string, { count = 1 }: RequestFaultOptions) =>
    call.fleet.requestFaults.dropReply(api, count),
  failNextRequest: (call: Call, api: string, error: string, { count = 1 }: RequestFaultOptions) =>
    call.fleet.requestFaults.fail(api, error, count),
  heal: (call: Call, id?: number) =>
    id === undefined ? healCluster(call) : healBrokers(call, [call.fleet.broker(id)]),
  advanceClock,

  kill(call: Call, id: number): Promise<void> {
    call.fleet.broker(id).kill();
    return settle(call, [call.fleet.broker(id)]);
  },
  cutPower: (call: Call, id: number) => cutPower(call, call.fleet.broker(id)),
  stop: (call: Call, id: number) => stop(call, call.fleet.broker(id)),
  restart: (call: Call, id: number) => restart(call, call.fleet.broker(id)),
  pause(call: Call, id: number): Promise<void> {
    const broker = call.fleet.broker(id);
    // There is no process to freeze, or soon will be none, and the next must not start frozen.
    if (!broker.isDown && !broker.isStopping) broker.machine.setFaults({ isPaused: true });
    return settle(call, [broker]);
  },
  isolateFrom(call: Call, id: number, side: Side): Promise<void> {
    isolate(call.fleet.broker(id), side, true);
    return settle(call, [call.fleet.broker(id)]);
  },
  setLatency: (call: Call, id: number, delayMs: number) =>
    call.fleet.broker(id).machine.setFaults({ latencyMs: { peers: delayMs, clients: delayMs } }),
  fillDisk: (call: Call, id: number) => fillDisk(call, call.fleet.broker(id)),
};
