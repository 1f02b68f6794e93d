import type { ClusterNode } from '../cluster-node.ts';
import { type Fault, type Scene, several } from './faults.ts';

const FAILING_OPERATIONS = [
  'write',
  'write',
  'write',
  'read',
  'open',
  'rename',
  'remove',
  'truncate',
] as const;

export const diskFaults = {
  'power cut': (node, scene) => cutPower([node], scene),
  'power cut on several': (node, scene) => cutPower(several(node, scene), scene),
  wipe(node, scene) {
    if (!scene.budget.spend('whole disk', [node])) return undefined;
    for (const { copies } of scene.observer.partitions) {
      const copy = copies.get(node.id);
      if (copy !== undefined) copy.isMediumHarmed = true;
    }
    return scene.supervisor.takeDown([node], () => node.wipe());
  },
  'full disk'({ machine: { disk } }, { dice }) {
    disk.limitSpace(dice.between(0, 1500));
    return () => disk.heal();
  },
  'failing disk'({ machine: { disk } }, { dice }) {
    for (let count = dice.between(1, 3); count > 0; count--) disk.failNext(dice.pick(FAILING_OPERATIONS));
    return () => disk.heal();
  },
  /** The kernel forgets what it could not write, but serves it from its cache until the power is cut. */
  'failed sync'(node, scene) {
    const { budget, supervisor, dice } = scene;
    if (budget.doomed.has(node) || !budget.spend('unsynced writes', [node])) return undefined;
    budget.doomed.add(node);
    const { disk } = node.machine;
    const release = supervisor.takeDown([node], () =>
      disk.failNext(dice.oneIn(4) ? 'syncDirectory' : 'sync', { pathSuffix: dice.pick(['', '0.log']) }),
    );
    return () => {
      budget.doomed.delete(node);
      disk.heal();
      if (dice.oneIn(2)) node.powerCut('seeded');
      release();
    };
  },
  'stalled disk'({ machine: { disk } }, { dice }) {
    disk.stall(...dice.pick([[], ['sync', 'syncDirectory'], ['read']] as const));
    return () => disk.heal();
  },
  'slow disk'({ machine: { disk } }) {
    const { latency, syncLatency } = disk;
    if (latency.minMs >= 1) return undefined;
    disk.latency = { minMs: 1, maxMs: 50 };
    disk.syncLatency = { minMs: 10, maxMs: 500 };
    return () => Object.assign(disk, { latency, syncLatency });
  },
} satisfies Record<string, Fault>;

export function cutPower(nodes: readonly ClusterNode[], { budget, supervisor, dice }: Scene) {
  if (!budget.spend('unsynced writes', nodes)) return undefined;
  return supervisor.takeDown(nodes, (node) => node.powerCut(dice.pick(['seeded', 'lose-unsynced'])));
}
