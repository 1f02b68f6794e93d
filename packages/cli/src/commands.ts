/** Every command and its flags. A command's own code is loaded only when it runs. */
import { aclsFlags } from './acls/flags.ts';
import { benchFlags } from './bench/flags.ts';
import { clusterCommands } from './cluster/commands.ts';
import { type Command, command } from './command.ts';
import { configsFlags } from './configs/flags.ts';
import { consumeFlags } from './consume/flags.ts';
import { devFlags } from './dev/flags.ts';
import { dumpLogFlags } from './dump-log/flags.ts';
import { groupsFlags } from './groups/flags.ts';
import { unless } from './interrupts.ts';
import { bookiesFlags, ledgersFlags } from './ledgers/flags.ts';
import { print } from './output.ts';
import { produceFlags } from './produce/flags.ts';
import { serverFlags } from './server/flags.ts';
import { topicsFlags } from './topics/flags.ts';
import { transactionsFlags } from './transactions/flags.ts';
import { usersFlags } from './users/flags.ts';

export const COMMANDS: readonly Command[] = [
  command({
    name: 'dev',
    summary: 'Run a whole cluster in this process',
    flags: devFlags,
    examples: [
      '--topic orders:3 --topic payments:1',
      '--brokers 1 --port 19092 --reset',
      '--ephemeral --port 0 --json',
      '--host 0.0.0.0 --advertised-host host.docker.internal',
    ],
    run: async (flags, interrupts) => (await import('./dev/dev.ts')).dev(flags, interrupts),
  }),
  command({
    name: 'server',
    operand: '[FILE]',
    summary: 'Run one node, from a settings file or LOGRAFT_* variables',
    flags: serverFlags,
    examples: ['config/server.properties --override log.dirs=/var/lib/lograft'],
    run: async (flags, interrupts, file) =>
      (await import('./server/server.ts')).server(file, flags, interrupts),
  }),
  command({
    name: 'topics',
    summary: 'Create, grow, describe, list, move or delete topics',
    flags: topicsFlags,
    examples: [
      '--create --topic orders --partitions 3 --replication-factor 3',
      '--describe --topic orders --replicas',
      '--alter --topic orders --partitions 6',
      '--alter --topic orders --replication-factor 3 --execute',
      '--move --topic events --partition 0 --to 2',
    ],
    run: async (flags, { first }) => unless(first, (await import('./topics/topics.ts')).topics(flags, first)),
  }),
  command({
    name: 'configs',
    summary: 'Describe or change the settings of topics, brokers and groups',
    flags: configsFlags,
    examples: [
      '--alter --topic orders --add-config retention.ms=86400000',
      '--alter --broker-defaults --delete-config log.retention.ms',
      '--describe --broker 0 --all',
    ],
    run: async (flags, { first }) => unless(first, (await import('./configs/configs.ts')).configs(flags)),
  }),
  command({
    name: 'groups',
    summary: 'List, describe or delete consumer groups, or move their offsets',
    flags: groupsFlags,
    examples: [
      '--describe --group billing',
      '--describe --group billing --history',
      '--reset-offsets --group billing --topic orders --by-duration PT1H --execute',
    ],
    run: async (flags, { first }) => unless(first, (await import('./groups/groups.ts')).groups(flags)),
  }),
  command({
    name: 'transactions',
    summary: 'List, describe or abort transactions, or find those that hold partitions back',
    flags: transactionsFlags,
    examples: [
      '--find-blocking --topic orders',
      '--describe --transactional-id billing-1',
      '--abort --transactional-id billing-1',
    ],
    run: async (flags, { first }) =>
      unless(first, (await import('./transactions/transactions.ts')).transactions(flags)),
  }),
  command({
    name: 'users',
    summary: 'Create, list or delete SCRAM users, or change their passwords',
    flags: usersFlags,
    examples: [
      '--set --user billing',
      '--set --user billing --password-file billing.password',
      '--delete --user billing',
    ],
    run: async (flags, { first }) => unless(first, (await import('./users/users.ts')).users(flags)),
  }),
  command({
    name: 'acls',
    summary: 'Add, list or remove the rules of who may do what',
    flags: aclsFlags,
    examples: [
      '--add --allow-principal User:shop --producer --topic orders',
      '--add --allow-principal User:billing --consumer --topic orders --group billing',
      '--list --topic orders --resource-pattern-type match',
      '--remove --allow-principal User:shop --operation Write --topic orders --force',
    ],
    run: async (flags, { first }) => unless(first, (await import('./acls/acls.ts')).acls(flags)),
  }),
  clusterCommands,
  command({
    name: 'bookies',
    actions: ['list', 'decommission'],
    operand: '[ID]',
    summary: "Show the bookies and their space, or move one's ledgers to the others",
    flags: bookiesFlags,
    examples: ['list', 'decommission 3', 'decommission 3 --cancel'],
    run: async (flags, { first }, id, action) =>
      unless(first, (await import('./ledgers/bookies.ts')).bookies(action, id, flags)),
  }),
  command({
    name: 'ledgers',
    actions: ['list', 'info', 'seal'],
    operand: '[ID]',
    summary: "Show ledgers and their copies, or seal a topic's open ones",
    flags: ledgersFlags,
    examples: ['list --topic events', 'list --under-replicated', 'info 12', 'seal --topic events'],
    run: async (flags, { first }, id, action) =>
      unless(first, (await import('./ledgers/ledgers.ts')).ledgers(action, id, flags)),
  }),
  command({
    name: 'produce',
    operand: '[FILE]',
    summary: 'Send each line of a file or the standard input as a record',
    flags: produceFlags,
    examples: [
      '--topic logs app.log',
      '--topic orders --property parse.key=true --property key.separator=:',
      '--topic orders --format jsonl orders.jsonl',
    ],
    run: async (flags, interrupts, file) =>
      (await import('./produce/produce.ts')).produce(file, flags, interrupts),
  }),
  command({
    name: 'consume',
    summary: "Print a topic's records",
    flags: consumeFlags,
    examples: [
      '--topic orders --from-beginning --property print.key=true',
      '--topic orders --key 4711 --last 1 --until-end',
      '--topic orders --group billing',
      '--topic orders --from-time 2h --until-end --format jsonl',
    ],
    run: async (flags, interrupts) => (await import('./consume/consume.ts')).consume(flags, interrupts),
  }),
  command({
    name: 'bench',
    summary: "Measure a cluster's throughput and latency",
    flags: benchFlags,
    examples: ['--duration 30', '--throughput 10000 --record-size 100 --json'],
    run: async (flags, interrupts) => (await import('./bench/bench.ts')).bench(flags, interrupts),
  }),
  command({
    name: 'dump-log',
    summary: 'Print and check segment files',
    flags: dumpLogFlags,
    examples: ['--files data/0/orders-0/00000000000000000000.log --print-data-log'],
    run: async (flags, { first }) => unless(first, (await import('./dump-log/dump-log.ts')).dumpLog(flags)),
  }),
  command({
    name: 'completion',
    operand: 'SHELL',
    summary: 'Print the script with which bash, zsh or fish completes commands and flags',
    flags: {},
    examples: ['bash >> ~/.bashrc', 'zsh >> ~/.zshrc', 'fish > ~/.config/fish/completions/lograft.fish'],
    run: async (_flags, _interrupts, shell) =>
      print((await import('./completion.ts')).completionScript(shell, COMMANDS)),
  }),
];
