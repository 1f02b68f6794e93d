/** Every command and its flags. A command's own code is loaded only when it runs. */
import { type Command, command } from './command.ts';
import { consumeFlags } from './consume/flags.ts';
import { devFlags } from './dev/flags.ts';
import { dumpLogFlags } from './dump-log/flags.ts';
import { unless } from './interrupts.ts';
import { produceFlags } from './produce/flags.ts';
import { serverFlags } from './server/flags.ts';
import { topicsFlags } from './topics/flags.ts';

export const COMMANDS: readonly Command[] = [
  command({
    name: 'dev',
    summary: 'Run a whole cluster in this process',
    flags: devFlags,
    examples: ['--brokers 1 --port 19092', '--reset'],
    run: async (flags, interrupts) => (await import('./dev/dev.ts')).dev(flags, interrupts),
  }),
  command({
    name: 'server',
    operand: 'FILE',
    summary: 'Run one node, from a settings file',
    flags: serverFlags,
    examples: ['config/server.properties --override log.dirs=/var/lib/lograft'],
    run: async (flags, interrupts, file) =>
      (await import('./server/server.ts')).server(file, flags, interrupts),
  }),
  command({
    name: 'topics',
    summary: 'Create, describe, list or delete topics',
    flags: topicsFlags,
    examples: [
      '--create --topic orders --partitions 3 --replication-factor 3',
      '--describe --topic orders --replicas',
    ],
    run: async (flags, { first }) => unless(first, (await import('./topics/topics.ts')).topics(flags)),
  }),
  command({
    name: 'produce',
    summary: 'Send each line of the standard input as a record',
    flags: produceFlags,
    examples: ['--topic orders --reader-property parse.key=true --reader-property key.separator=:'],
    run: async (flags, interrupts) => (await import('./produce/produce.ts')).produce(flags, interrupts),
  }),
  command({
    name: 'consume',
    summary: "Print a topic's records",
    flags: consumeFlags,
    examples: ['--topic orders --from-beginning --formatter-property print.key=true'],
    run: async (flags, interrupts) => (await import('./consume/consume.ts')).consume(flags, interrupts),
  }),
  command({
    name: 'dump-log',
    summary: 'Print and check segment files',
    flags: dumpLogFlags,
    examples: ['--files data/0/orders-0/00000000000000000000.log --print-data-log'],
    run: async (flags, { first }) => unless(first, (await import('./dump-log/dump-log.ts')).dumpLog(flags)),
  }),
];
