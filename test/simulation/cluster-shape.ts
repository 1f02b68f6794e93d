import { type NodeConfig, parseNodeConfig } from '@lograft/node';
import type { SaslCredentials } from '@lograft/protocol';
import { CLIENT_PORT } from './raw-client.ts';

const CONTROLLER_PORT = 9093;
const FIRST_CONTROLLER_ID = 101;
const FIRST_BOOKIE_ID = 201;

export type Settings = Readonly<Record<string, string | number | boolean>>;

export interface ClusterShape {
  /** Their ids count from 1. */
  readonly brokers: number;
  /** Dedicated ones, whose ids count from 101. */
  readonly controllers?: number;
  /** Dedicated ones, whose ids count from 201. */
  readonly bookies?: number;
  /** How many of the first brokers vote too. By default up to three, or none beside dedicated controllers. */
  readonly votingBrokers?: number;
  /** How many of the first brokers are bookies too. By default none. */
  readonly bookieBrokers?: number;
  /** With it every listener needs SASL. This is then the bootstrap user, and the login of the cluster's clients. */
  readonly sasl?: SaslCredentials | undefined;
  readonly settings?: Settings;
  /** By node id. These win over `settings`. */
  readonly nodeSettings?: Readonly<Record<number, Settings>>;
  readonly seed?: number;
}

export function asText(settings: Settings): Record<string, string> {
  return Object.fromEntries(Object.entries(settings).map(([key, value]) => [key, String(value)]));
}

function saslSettings({ mechanism, username, password }: SaslCredentials): Settings {
  return {
    'listener.security.protocol.map': 'PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT',
    'sasl.enabled.mechanisms': mechanism,
    'bootstrap.user': `${username}:${password}`,
  };
}

export function configsOf(shape: ClusterShape): NodeConfig[] {
  const { brokers, controllers = 0, bookies = 0, bookieBrokers = 0 } = shape;
  const { votingBrokers = controllers > 0 ? 0 : Math.min(3, brokers) } = shape;
  const idsFrom = (first: number, length: number) => Array.from({ length }, (_, index) => first + index);
  const ids = {
    broker: idsFrom(1, brokers),
    controller: [...idsFrom(1, votingBrokers), ...idsFrom(FIRST_CONTROLLER_ID, controllers)],
    bookie: [...idsFrom(1, bookieBrokers), ...idsFrom(FIRST_BOOKIE_ID, bookies)],
  };
  return [...new Set(Object.values(ids).flat())].map((id) => {
    const roles = Object.entries(ids).flatMap(([role, members]) => (members.includes(id) ? role : []));
    const listeners = [
      ...(roles.includes('broker') || id >= FIRST_BOOKIE_ID ? [`PLAINTEXT://node${id}:${CLIENT_PORT}`] : []),
      ...(roles.includes('controller') ? [`CONTROLLER://node${id}:${CONTROLLER_PORT}`] : []),
    ];
    const all = asText({
      'node.id': id,
      'process.roles': roles.join(),
      listeners: listeners.join(),
      'controller.quorum.voters': ids.controller
        .map((voter) => `${voter}@node${voter}:${CONTROLLER_PORT}`)
        .join(),
      'log.dirs': '/data',
      // The default depends on the memory of the real machine.
      'log.max.unsynced.bytes': 64 * 1024 * 1024,
      ...(shape.sasl && saslSettings(shape.sasl)),
      ...shape.settings,
      ...shape.nodeSettings?.[id],
    });
    return parseNodeConfig(Object.entries(all).map(([key, value]) => ({ key, value, origin: `node ${id}` })));
  });
}
