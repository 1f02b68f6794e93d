import { command } from '../command.ts';
import { commandGroup } from '../command-group.ts';
import { unless } from '../interrupts.ts';
import { moveCommands } from '../moves/commands.ts';
import { checkFlags, describeFlags, replaceVoterFlags, voterFlags } from './flags.ts';

export const clusterCommands = commandGroup('cluster', 'Look at the nodes and their health, or change them', [
  command({
    name: 'cluster describe',
    summary: 'Show the nodes, their disks, the controller and the voters',
    flags: describeFlags,
    examples: ['--bootstrap-server kafka1:9092 --json'],
    run: async (flags, { first }) => unless(first, (await import('./describe.ts')).describe(flags)),
  }),
  command({
    name: 'cluster health',
    summary: 'Say what is wrong with the cluster, and fail if anything is',
    flags: checkFlags,
    examples: ['--json', '--wait 300'],
    run: async (flags, { first }) => unless(first, (await import('./checks.ts')).health(flags)),
  }),
  command({
    name: 'cluster can-stop',
    operand: 'ID',
    summary: 'Say whether a node can stop with no harm to clients, and fail if not',
    flags: checkFlags,
    examples: ['2', '2 --wait 300'],
    run: async (flags, { first }, id) => unless(first, (await import('./checks.ts')).canStop(id, flags)),
  }),
  ...moveCommands,
  command({
    name: 'cluster add-voter',
    operand: 'ID',
    summary: 'Give a vote to a controller that has joined the cluster',
    flags: voterFlags,
    examples: ['4', '4 --execute'],
    run: async (flags, { first }, id) => unless(first, (await import('./voters.ts')).addVoter(id, flags)),
  }),
  command({
    name: 'cluster remove-voter',
    operand: 'ID',
    summary: "Take away a node's vote, unless that would lose the quorum",
    flags: voterFlags,
    examples: ['4', '4 --execute'],
    run: async (flags, { first }, id) => unless(first, (await import('./voters.ts')).removeVoter(id, flags)),
  }),
  command({
    name: 'cluster replace-voter',
    operand: 'ID',
    summary: "Give a node's vote to another, whether it is up or gone for good",
    flags: replaceVoterFlags,
    examples: ['3 --with 4', '3 --with 4 --execute'],
    run: async (flags, { first }, id) => unless(first, (await import('./voters.ts')).replaceVoter(id, flags)),
  }),
]);
