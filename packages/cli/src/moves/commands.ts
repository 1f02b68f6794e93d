import { type Command, command } from '../command.ts';
import { unless } from '../interrupts.ts';
import { changeFlags, movesFlags, unregisterFlags } from './flags.ts';

/** Members of `lograft cluster`. */
export const moveCommands: readonly Command[] = [
  command({
    name: 'cluster balance',
    summary: 'Spread replicas and leaders evenly, as after adding a broker',
    flags: changeFlags,
    examples: ['--json', '--execute --throttle 20000000'],
    run: async (flags, { first }) => unless(first, (await import('./balance.ts')).balance(flags, first)),
  }),
  command({
    name: 'cluster drain',
    operand: 'ID',
    summary: "Move a node's replicas and ledgers to the others, whether it is up or down",
    flags: changeFlags,
    examples: ['4', '4 --execute --throttle 20000000'],
    run: async (flags, { first }, id) => unless(first, (await import('./drain.ts')).drain(id, flags, first)),
  }),
  command({
    name: 'cluster unregister',
    operand: 'ID',
    summary: 'Forget a broker that is drained and stopped',
    flags: unregisterFlags,
    examples: ['4'],
    run: async (flags, { first }, id) => unless(first, (await import('./drain.ts')).unregister(id, flags)),
  }),
  command({
    name: 'cluster moves',
    summary: 'Show the partitions that are moving, or call their moves off',
    flags: movesFlags,
    examples: ['--json', '--cancel'],
    run: async (flags, { first }) => unless(first, (await import('./moves.ts')).moves(flags)),
  }),
];
