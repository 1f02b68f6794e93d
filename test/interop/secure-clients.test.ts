import { afterEach, describe, expect } from 'vitest';
import { secretsLogged } from '../support/secrets.ts';
import { useCluster } from '../support/use-cluster.ts';
import { franzGo, java, kafkaJs, librdkafka, ourClient, PEERS } from './groups/index.ts';
import { secureClientSuite } from './secure/clients.suite.ts';
import { refusalSuite } from './secure/refusals.suite.ts';
import { revocationSuite } from './secure/revocation.suite.ts';

const FULL = Boolean(process.env.LOGRAFT_TEST_FULL);
const MAIN_PEERS = [java, librdkafka, kafkaJs, franzGo, ourClient];

const cluster = await useCluster({
  nodes: 3,
  security: {},
  settings: { 'group.initial.rebalance.delay.ms': 0, 'offsets.topic.num.partitions': 3 },
});
afterEach(() => expect(secretsLogged(cluster)).toEqual([]));

secureClientSuite(cluster, FULL ? [...PEERS, ourClient] : MAIN_PEERS);
describe('bad input:', () => refusalSuite(cluster, MAIN_PEERS, FULL));
describe('revocation:', () => revocationSuite(cluster));
