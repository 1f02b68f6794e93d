// What a test can ask of a running cluster, under the names by which it asks.
import type { Methods } from '../messages.ts';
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

type Served = {
  readonly [Name in keyof Methods]: (
    call: Call,
    ...args: Parameters<Methods[Name]>
  ) => ReturnType<Methods[Name]> | Promise<ReturnType<Methods[Name]>>;
};

export const methods: Served = {
  createTopic: (call, topic) => createTopics(call, [topic]),
  seed: (call, topic, records) => seed(call, topicNamed(call, topic), records),
  records: (call, topic, options) => readTopic(call, topicNamed(call, topic), options),
  partitions: (call, topic) => describePartitions(call.fleet, topicNamed(call, topic)),
  committedOffsets,
  issueCertificate,

  leaderOf: (call, topic, partition, options) =>
    leaderOf(call.limitedBy(options), topicNamed(call, topic), partition),
  coordinatorOf: (call, groupId, options) => coordinatorOf(call.limitedBy(options), groupId),
  waitForFullIsr: (call, topic, options) =>
    call.limitedBy(options).until(async () => {
      await expectFullIsr(call, topicNamed(call, topic));
      expectSpread(call.fleet);
    }),
  waitForStableGroup: (call, groupId, options) =>
    waitForStableGroup(call.limitedBy(options), groupId, options.members),
  waitForCaughtUpGroup: (call, groupId, topic, options) =>
    waitForCaughtUpGroup(call.limitedBy(options), groupId, topicNamed(call, topic)),
  waitForRecords: (call, topic, count, options) =>
    waitForRecords(call.limitedBy(options), topic, count, options),

  async moveLeader(call, topic, partition, id) {
    await moveLeader(call, topicNamed(call, topic), partition, id);
    await awaitNewLeaders(call);
  },
  moveCoordinator,
  dropNextReply: (call, api, { count = 1 }) => call.fleet.requestFaults.dropReply(api, count),
  failNextRequest: (call, api, error, { count = 1 }) => call.fleet.requestFaults.fail(api, error, count),
  heal: (call, id) => (id === undefined ? healCluster(call) : healBrokers(call, [call.fleet.broker(id)])),
  advanceClock,

  kill(call, id) {
    call.fleet.broker(id).kill();
    return settle(call, [call.fleet.broker(id)]);
  },
  cutPower: (call, id) => cutPower(call, call.fleet.broker(id)),
  stop: (call, id) => stop(call, call.fleet.broker(id)),
  restart: (call, id) => restart(call, call.fleet.broker(id)),
  pause(call, id) {
    const broker = call.fleet.broker(id);
    // There is no process to freeze, or soon will be none, and the next must not start frozen.
    if (!broker.isDown && !broker.isStopping) broker.machine.setFaults({ isPaused: true });
    return settle(call, [broker]);
  },
  isolateFrom(call, id, side) {
    isolate(call.fleet.broker(id), side, true);
    return settle(call, [call.fleet.broker(id)]);
  },
  setLatency: (call, id, delayMs) =>
    call.fleet.broker(id).machine.setFaults({ latencyMs: { peers: delayMs, clients: delayMs } }),
  fillDisk: (call, id) => fillDisk(call, call.fleet.broker(id)),
};
