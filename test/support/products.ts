// All that differs between running Lograft and running Apache Kafka.
import { join } from 'node:path';
import type { Login } from './access.ts';
import { REPOSITORY_ROOT } from './cache.ts';
import { ensureKafka, javaTool } from './kafka.ts';
import { type Command, output } from './subprocess.ts';

export type Product = 'lograft' | 'kafka';

interface Launcher {
  /** Settings without which a cluster with this many brokers does not work. */
  requiredSettings(brokerCount: number): Record<string, number>;
  /** Prepares a new data directory. Lograft takes its first user from the environment instead. */
  format(
    settingsFile: string,
    clusterId: string,
    firstUser?: Login,
    place?: 'founder' | 'joiner',
  ): Promise<void>;
  serverCommand(settingsFile: string): Promise<Command>;
  saysReady(logLine: string): boolean;
}

/** What `kafka-server-start.sh` passes. */
const KAFKA_SERVER_FLAGS = [
  '-Xmx1G',
  '-Xms1G',
  '-server',
  '-XX:+UseG1GC',
  '-XX:MaxGCPauseMillis=20',
  '-XX:InitiatingHeapOccupancyPercent=35',
  '-XX:+ExplicitGCInvokesConcurrent',
  '-XX:MaxInlineLevel=15',
  '-Djava.awt.headless=true',
];

/** The `lograft` command of this checkout, as last built. */
export function lograft(...args: string[]): Command {
  return [process.execPath, join(REPOSITORY_ROOT, 'bin', 'lograft.js'), ...args];
}

export const LAUNCHERS: Record<Product, Launcher> = {
  lograft: {
    requiredSettings: () => ({}),
    format: async () => {},
    serverCommand: async (settingsFile) => lograft('server', settingsFile),
    saysReady: (logLine) => logLine.includes('"msg":"Ready'),
  },
  kafka: {
    requiredSettings: (brokerCount) => ({
      'offsets.topic.replication.factor': Math.min(brokerCount, 3),
      'transaction.state.log.replication.factor': Math.min(brokerCount, 3),
      'transaction.state.log.min.isr': Math.min(brokerCount, 2),
    }),
    async format(settingsFile, clusterId, firstUser, place) {
      const args = ['format', `--cluster-id=${clusterId}`, '--config', settingsFile];
      if (place) args.push(place === 'founder' ? '--standalone' : '--no-initial-controllers');
      for (const mechanism of firstUser ? ['SCRAM-SHA-256', 'SCRAM-SHA-512'] : [])
        args.push(
          '--add-scram',
          `${mechanism}=[name=${firstUser?.username},password=${firstUser?.password}]`,
        );
      await output(javaTool(await ensureKafka(), 'kafka.tools.StorageTool', args));
    },
    async serverCommand(settingsFile) {
      const classPath = await ensureKafka();
      return ['java', ...KAFKA_SERVER_FLAGS, '-cp', classPath, 'kafka.Kafka', settingsFile];
    },
    saysReady: (logLine) => logLine.includes('Kafka Server started'),
  },
};
