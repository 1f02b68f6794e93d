// Flipped bits. They lie unnoticed until the file is read, so some are followed by a restart.
import { BATCH_HEADER_BYTES, METADATA_TOPIC } from '@lograft/protocol';
import type { ClusterNode } from '../cluster-node.ts';
import type { Fault, Scene } from './faults.ts';

/** Where a Raft log keeps the random marker that begins each of its frames. */
const RAFT_MARKER = { start: 6, end: 14 };
const BASE_OFFSET_BYTES = 8;

export const damageFaults = {
  /** Only a committed batch, which the budget leaves whole on another broker. */
  'flip a bit in a segment'(node, scene) {
    const { observer, budget, dice } = scene;
    const partition = dice.pick(observer.partitions.filter(({ isDeleted }) => !isDeleted));
    const copy = partition?.copies.get(node.id);
    if (copy === undefined || node.isDamaged(partition.name, '.log')) return undefined;
    const batches = node
      .batches(partition.topic, partition.state.index)
      .filter(({ header }) => header.lastOffset < copy.committedEndOffset);
    if (batches.length === 0 || !budget.spend('partition data', [node])) return undefined;
    const { path, position, bytes } = dice.pick(dice.oneIn(3) ? batches.slice(-3) : batches);
    copy.isMediumHarmed = true;
    // No checksum covers a base offset, and among gaps a wrong one may be in order.
    const firstByte = partition.mayCompact ? BASE_OFFSET_BYTES : 0;
    return flip(
      node,
      path,
      position + dice.between(firstByte, (dice.oneIn(3) ? BATCH_HEADER_BYTES : bytes.length) - 1),
      scene,
    );
  },
  /** Rot takes longer than write-back. In a write that is still the very last, it could not be told from a tear. */
  'flip a bit in a Raft log'(node, scene) {
    const [path] = node.files(METADATA_TOPIC, 'raft.log');
    if (path === undefined || node.isDamaged(METADATA_TOPIC, 'raft.log')) return undefined;
    if (!scene.budget.spend('raft log', [node])) return undefined;
    const file = node.file(path)!;
    file.sync(file.mark);
    const lastMarkerAt = file.bytes.lastIndexOf(file.bytes.subarray(RAFT_MARKER.start, RAFT_MARKER.end));
    return flip(node, path, scene.dice.between(0, lastMarkerAt - 1), scene);
  },
  /** These can all be rebuilt or done without, so they cost nothing of the budget. */
  'flip a bit in a lesser file'(node, scene) {
    const { observer, dice } = scene;
    const paths = [
      ...observer.partitions.flatMap(({ name }) => node.files(name, dice.pick(['index', '.checkpoint']))),
      ...node.files('.', dice.pick(['high-watermarks', 'clean-shutdown'])),
    ];
    if (paths.length === 0) return undefined;
    const path = dice.pick(paths);
    const { size } = node.file(path)!;
    return size === 0 ? undefined : flip(node, path, dice.between(0, size - 1), scene);
  },
} satisfies Record<string, Fault>;

export function flip(
  node: ClusterNode,
  path: string,
  position: number,
  { cluster, supervisor, dice }: Scene,
) {
  const mask = 1 << dice.between(0, 7);
  node.machine.disk.flip(path, position, mask);
  cluster.client.host.logger.debug({ node: node.id, path, position, mask }, '(bit flipped)');
  if (dice.oneIn(2)) return () => {};
  return supervisor.takeDown([node], () => (dice.oneIn(2) ? node.kill() : node.beginStop()));
}
