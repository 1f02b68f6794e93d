import type { SettingEntry } from '@lograft/node';
import type { ClusterOptions, Settings } from '../types.ts';
import { OWN_PRINCIPAL } from './direct.ts';

/** Who is where. With any of these changed, the cluster would lose its hold on its own nodes. */
const RESERVED = new Set([
  'node.id',
  'broker.id',
  'process.roles',
  'listeners',
  'advertised.listeners',
  'listener.security.protocol.map',
  'inter.broker.listener.name',
  'security.inter.broker.protocol',
  'controller.listener.names',
  'controller.quorum.voters',
  'controller.quorum.bootstrap.servers',
  'log.dir',
  'log.dirs',
  'bookie.journal.dir',
  'bookie.ledger.dirs',
]);

function defaultsFor(brokerCount: number): Settings {
  return {
    // Timeouts count ticks of the event loop that all the nodes share, so a busy machine accuses nobody.
    'broker.session.timeout.ms': 1000,
    'broker.heartbeat.interval.ms': 100,
    'replica.lag.time.max.ms': 5000,
    'replica.fetch.backoff.ms': 50,
    // A broker that is restarted in isolation waits for as long as the test likes.
    'initial.broker.registration.timeout.ms': 2 ** 31 - 1,
    // A leader moves only when the test does something.
    'auto.leader.rebalance.enable': false,
    'offsets.topic.num.partitions': 3,
    'transaction.state.log.num.partitions': 3,
    // So that any broker can be made a group's coordinator.
    'offsets.topic.replication.factor': brokerCount,
  };
}

/** For every node. A later entry counts over an earlier one. */
export function settingsOf({ brokers = 1, settings = {} }: ClusterOptions): SettingEntry[] {
  const reserved = Object.keys(settings).find((key) => RESERVED.has(key));
  if (reserved !== undefined) throw new Error(`settings: ${reserved} is the cluster's to choose.`);
  const superUsers = [settings['super.users'] ?? [], OWN_PRINCIPAL].flat().join(';');
  return [
    ...entriesOf("the test cluster's defaults", defaultsFor(brokers)),
    ...entriesOf('settings', settings),
    ...entriesOf('settings', settings['authorizer.class.name'] ? { 'super.users': superUsers } : {}),
  ];
}

function entriesOf(origin: string, settings: Settings): SettingEntry[] {
  return Object.entries(settings).map(([key, value]) => ({ key, value: String(value), origin }));
}
