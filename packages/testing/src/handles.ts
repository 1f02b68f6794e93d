// The objects that a test holds. They check their arguments, and leave the rest to the clusters' thread.
import { choice, show, text, wholeNumber } from '@lograft/client/option-rules';
import {
  checked,
  commonName,
  checkedOptions,
  checkRecords,
  checkTopic,
  faultRules,
  index,
  readRules,
  time,
  waitRules,
} from './arguments.ts';
import type { Line } from './line.ts';
import type { Started } from './messages.ts';
import type { Broker, Cluster, WaitOptions } from './types.ts';

/** A runner's sandbox on Node 20 may lack the symbol, and compiled `await using` then looks for this one. */
const asyncDispose: typeof Symbol.asyncDispose = Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose');

const topicName = (topic: string): string => checked('topic', topic, text);
const groupName = (groupId: string): string => checked('groupId', groupId, text);
const partitionIndex = (partition: number): number => checked('partition', partition, index);
const waiting = (method: string, options: WaitOptions): WaitOptions =>
  checkedOptions(method, options, waitRules);

export function clusterHandle(line: Line, { addresses, ca }: Started): Cluster {
  const brokers = Object.freeze(addresses.map((address, id) => brokerHandle(line, id, address)));
  function broker(id: number): Broker {
    const found = brokers.find((each) => each.id === id);
    if (found !== undefined) return found;
    const ids = brokers.map((each) => each.id).join(', ');
    throw new RangeError(`The cluster has no broker ${show(id)}; it has ${ids}.`);
  }

  return {
    // A copy, since some clients shuffle the list that they are given.
    get bootstrapServers() {
      return [...addresses];
    },
    brokers,
    broker,
    ca,
    issueCertificate: async (name) => await line.call('issueCertificate', checked('name', name, commonName)),

    createTopic: async (topic) => await line.call('createTopic', checkTopic(topic)),
    seed: async (topic, records) => await line.call('seed', topicName(topic), checkRecords(records)),
    records: async (topic, options = {}) =>
      await line.call('records', topicName(topic), checkedOptions('records', options, readRules)),
    partitions: async (topic) => await line.call('partitions', topicName(topic)),
    committedOffsets: async (groupId) => await line.call('committedOffsets', groupName(groupId)),

    leaderOf: async (topic, partition, options = {}) =>
      await line.call('leaderOf', topicName(topic), partitionIndex(partition), waiting('leaderOf', options)),
    coordinatorOf: async (groupId, options = {}) =>
      await line.call('coordinatorOf', groupName(groupId), waiting('coordinatorOf', options)),
    waitForFullIsr: async (topic, options = {}) =>
      await line.call('waitForFullIsr', topicName(topic), waiting('waitForFullIsr', options)),
    waitForStableGroup: async (groupId, options = {}) =>
      await line.call(
        'waitForStableGroup',
        groupName(groupId),
        checkedOptions('waitForStableGroup', options, { ...waitRules, members: wholeNumber(1) }),
      ),
    waitForCaughtUpGroup: async (groupId, topic, options = {}) =>
      await line.call(
        'waitForCaughtUpGroup',
        groupName(groupId),
        topicName(topic),
        waiting('waitForCaughtUpGroup', options),
      ),
    waitForRecords: async (topic, count, options = {}) =>
      await line.call(
        'waitForRecords',
        topicName(topic),
        checked('count', count, index),
        checkedOptions('waitForRecords', options, { ...waitRules, ...readRules }),
      ),

    moveLeader: async (topic, partition, brokerId) =>
      await line.call('moveLeader', topicName(topic), partitionIndex(partition), broker(brokerId).id),
    moveCoordinator: async (groupId, brokerId) =>
      await line.call('moveCoordinator', groupName(groupId), broker(brokerId).id),
    dropNextReply: async (api, options = {}) =>
      await line.call(
        'dropNextReply',
        checked('api', api, text),
        checkedOptions('dropNextReply', options, faultRules),
      ),
    failNextRequest: async (api, error, options = {}) =>
      await line.call(
        'failNextRequest',
        checked('api', api, text),
        checked('error', error, text),
        checkedOptions('failNextRequest', options, faultRules),
      ),
    heal: () => line.call('heal'),
    advanceClock: async (byMs) => await line.call('advanceClock', checked('byMs', byMs, time)),

    reset: () => line.call('reset'),
    stop: () => line.close(),
    [asyncDispose]: () => line.close(),
  };
}

function brokerHandle(line: Line, id: number, address: string): Broker {
  return {
    id,
    address,
    kill: () => line.call('kill', id),
    cutPower: () => line.call('cutPower', id),
    stop: () => line.call('stop', id),
    restart: () => line.call('restart', id),
    pause: () => line.call('pause', id),
    isolateFrom: async (whom) =>
      await line.call('isolateFrom', id, checked('whom', whom, choice('peers', 'clients'))),
    setLatency: async (delayMs) => await line.call('setLatency', id, checked('delayMs', delayMs, index)),
    fillDisk: () => line.call('fillDisk', id),
    heal: () => line.call('heal', id),
  };
}
