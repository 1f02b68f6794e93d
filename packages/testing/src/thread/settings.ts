import { quote } from '@lograft/metadata';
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
    // An idle follower hears of the last commit only when its fetch runs out.
    'replica.fetch.wait.max.ms': 50,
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
export function settingsOf(
  { brokers = 1, settings = {} }: ClusterOptions,
  security: Settings,
): SettingEntry[] {
  for (const key of Object.keys(settings)) {
    if (RESERVED.has(key)) throw new Error(`settings: ${key} is the cluster's to choose.`);
    if (/ssl\.(?:key|trust)store\./.test(key))
      throw new Error(
        `settings: ${quote(key)} is the cluster's to choose; the option tls makes its certificates.`,
      );
  }
  const hasAcls = Boolean(settings['authorizer.class.name'] ?? security['authorizer.class.name']);
  const superUsers = [settings['super.users'] ?? [], OWN_PRINCIPAL].flat().join(';');
  return [
    ...entriesOf("the test cluster's defaults", { ...defaultsFor(brokers), ...security }),
    ...entriesOf('settings', { ...settings, ...(hasAcls && { 'super.users': superUsers }) }),
  ];
}

function entriesOf(origin: string, settings: Settings): SettingEntry[] {
  return Object.entries(settings).map(([key, value]) => ({ key, value: String(value), origin }));
}
