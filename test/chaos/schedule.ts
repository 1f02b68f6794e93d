// The faults of a run, drawn from its seed alone. Where each one lands in the nodes' work is up to the machine.
import { createHash } from 'node:crypto';

export const NODE_IDS: readonly number[] = [1, 2, 3];

const PROCESS_FAULTS = ['kill', 'restart', 'terminate', 'pause'] as const;
const NODE_FAULTS = ['isolate', 'hold replies'] as const;
const PAIR_FAULTS = ['cut both ways', 'cut one way'] as const;
/** Killing everything is drawn half as often as each of the others. */
const KINDS = [
  ...[...PROCESS_FAULTS, ...NODE_FAULTS, ...PAIR_FAULTS].flatMap((kind) => [kind, kind]),
  'kill all',
] as const;

const MAX_FAULTS_AT_ONCE = 4;
const BRIEF_MS = 300;
/** Long enough for a fencing, an election and an ISR's shrinking, under the run's settings. */
const LONG_MS = 3000;

export type Fault =
  | { readonly kind: (typeof PROCESS_FAULTS | typeof NODE_FAULTS)[number]; readonly node: number }
  | { readonly kind: (typeof PAIR_FAULTS)[number]; readonly node: number; readonly peer: number }
  | { readonly kind: 'kill all' };

/** Faults that pile up, each followed by a wait, and are then healed together. */
export interface Episode {
  readonly steps: readonly { readonly fault: Fault; readonly waitMs: number }[];
  /** Whether cut connections are reset. If not, they deliver what they held, however stale. */
  readonly resetsConnections: boolean;
}

export function drawEpisodes(seed: number, faultCount: number): Episode[] {
  let draws = 0;
  const below = (limit: number): number =>
    createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE() % limit;
  const pick = <Item>(items: readonly Item[]): Item => items[below(items.length)]!;

  const episodes: Episode[] = [];
  for (let remaining = faultCount; remaining > 0;) {
    const size = Math.min(remaining, 1 + below(MAX_FAULTS_AT_ONCE));
    const steps: Episode['steps'][number][] = [];
    // A fault strikes only a node that is still running, so that each one counted is one suffered.
    let running = NODE_IDS;
    while (steps.length < size && running.length > 0) {
      const [kind, node] = [pick(KINDS), pick(running)];
      const peer = pick(NODE_IDS.filter((id) => id !== node));
      const fault: Fault =
        kind === 'kill all'
          ? { kind }
          : kind === 'cut both ways' || kind === 'cut one way'
            ? { kind, node, peer }
            : { kind, node };
      if (kind === 'kill all') running = [];
      if (kind === 'kill' || kind === 'terminate' || kind === 'pause')
        running = running.filter((id) => id !== node);
      steps.push({
        fault,
        waitMs: below(2) === 0 ? below(BRIEF_MS) : LONG_MS / 3 + below((2 * LONG_MS) / 3),
      });
    }
    episodes.push({ steps, resetsConnections: below(2) === 0 });
    remaining -= steps.length;
  }
  return episodes;
}

export function describeFault(fault: Fault): string {
  if (fault.kind === 'kill all') return fault.kind;
  return 'peer' in fault ? `${fault.kind} ${fault.node} to ${fault.peer}` : `${fault.kind} ${fault.node}`;
}
