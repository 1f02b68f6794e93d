import {
  boolean,
  className,
  int,
  listOf,
  MAX_INT,
  MISSING,
  refused,
  type Setting,
  string,
} from '@lograft/metadata/settings';
import { SASL_MECHANISMS } from '@lograft/protocol';
import { perListener } from './per-listener.ts';

const NO_SUCH_MECHANISM = 'Lograft has the mechanisms PLAIN and SCRAM only.';
const NO_PLUGINS = 'Lograft cannot load Java classes.';
const ONE_DIRECTORY = 'Lograft keeps its partitions and its metadata in the one directory of log.dirs.';

/** Kafka's settings that bear on safety or access, so that ignoring one would betray whoever set it. */
export const refusedSettings: readonly Setting[] = [
  refused(
    'principal.builder.class',
    className,
    'org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder',
    NO_PLUGINS,
  ),
  ...['server.callback.handler', 'client.callback.handler', 'login.callback.handler', 'login'].map((kind) =>
    perListener(refused(`sasl.${kind}.class`, className, null, NO_PLUGINS), SASL_MECHANISMS),
  ),
  refused('ssl.engine.factory.class', className, null, NO_PLUGINS),
  refused('ssl.provider', string, null, NO_PLUGINS),
  refused('security.providers', string, null, NO_PLUGINS),
  refused('create.topic.policy.class.name', className, null, NO_PLUGINS),
  refused('alter.config.policy.class.name', className, null, NO_PLUGINS),
  refused('client.quota.callback.class', className, null, NO_PLUGINS),
  refused('config.providers', listOf(string), '', NO_PLUGINS),
  refused(
    'max.connection.creation.rate',
    int(0),
    MAX_INT,
    'Lograft limits how many connections there are, and not their rate.',
  ),
  refused('metadata.log.dir', string, null, ONE_DIRECTORY),
  refused('cordoned.log.dirs', listOf(string), '', ONE_DIRECTORY),
  refused('log.cleaner.enable', boolean, 'true', 'Every replica must compact before a tombstone can go.'),
  refused('remote.log.storage.system.enable', boolean, 'false', MISSING.tieredStorage),
  refused(
    'controller.quorum.auto.join.enable',
    boolean,
    'false',
    'A controller gets its vote from lograft cluster add-voter.',
  ),
];

/** Families that are refused whatever their value. */
export const refusedPrefixes: readonly { readonly prefix: string; readonly reason: string }[] = [
  { prefix: 'sasl.kerberos.', reason: NO_SUCH_MECHANISM },
  { prefix: 'sasl.oauthbearer.', reason: NO_SUCH_MECHANISM },
  { prefix: 'sasl.login.', reason: NO_SUCH_MECHANISM },
  { prefix: 'delegation.token.', reason: 'Lograft has no delegation tokens.' },
  { prefix: 'config.providers.', reason: NO_PLUGINS },
  {
    prefix: 'zookeeper.',
    reason: 'Like Kafka 4, Lograft uses controller.quorum.voters in place of ZooKeeper.',
  },
];
