// Faults of bookies, and of the ways between them and owners.
import { sleep } from '@lograft/host';
import { ReadEntries } from '../../../../packages/ledger/src/internals.fixture.ts';
import type { ClusterNode } from '../../cluster-node.ts';
import { flip } from '../damage-faults.ts';
import { cutPower } from '../disk-faults.ts';
import { cut, type Fault, oneWay, type Scene } from '../faults.ts';
import type { EntryRecord } from './ledger-record.ts';

export const ledgerFaults = {
  'power cut on all bookies': (_node, scene) => cutPower(scene.cluster.bookies, scene),
  "wipe a bookie's directories"(target, scene) {
    const node = bookieNear(target, scene);
    if (!scene.budget.spend('bookie data', [node])) return undefined;
    const directories = scene.dice.pick([['journal'], ['ledgers'], ['journal', 'ledgers']]);
    return scene.supervisor.takeDown([node], () => {
      node.kill();
      for (const name of directories) node.machine.disk.remove(`${node.config.directory}/bookie-${name}`);
      scene.cluster.client.host.logger.debug({ node: node.id }, `(wiped: ${directories.join(' and ')})`);
    });
  },
  "flip a bit in a bookie's file"(target, scene) {
    const { dice, budget, observer } = scene;
    const node = bookieNear(target, scene);
    const paths = ['bookie-journal', 'bookie-ledgers']
      .flatMap((directory) => node.files(directory, ''))
      .filter((path) => /\.(?:journal|entries|index)$/.test(path) && node.file(path)!.size > 0);
    if (!node.isReady || paths.length === 0 || !budget.spend('bookie data', [node])) return undefined;
    // Most bytes are padding or dead, and the newest entries are the ones that recovery asks about.
    const held = observer.ledgers.durableOn(node);
    const live = observer.ledgers.live.flatMap(({ entries }) => entries.filter((entry) => held.has(entry)));
    const aim = dice.pick([undefined, dice.pick(live), live.at(-1)]);
    const holder = aim && paths.find((path) => node.file(path)!.bytes.includes(aim.bytes));
    if (holder) {
      askWhileOpen(node, aim, scene).catch(scene.cluster.client.host.fail);
      const start = node.file(holder)!.bytes.indexOf(aim.bytes);
      return flip(node, holder, start + dice.between(0, aim.bytes.length - 1), scene);
    }
    const path = dice.pick(paths);
    const { size } = node.file(path)!;
    return flip(node, path, dice.between(dice.oneIn(3) ? Math.max(0, size - 300) : 0, size - 1), scene);
  },
  /** The controller still hears from both sides, so only the owner knows. */
  'cut between an owner and some bookies'(node, { cluster, observer, dice }) {
    const leader = dice.pick(observer.partitions)?.state.leader;
    const owner = cluster.brokers.find(({ id }) => id === leader) ?? node;
    const others = cluster.bookies.filter((bookie) => bookie !== owner);
    const some = [dice.pick(others), dice.pick(others)].slice(dice.between(0, 1));
    return cut(cluster, dice.oneIn(2) ? oneWay([owner], some) : oneWay(some, [owner]));
  },
  "freeze a bookie's metadata"(target, scene) {
    const { controller } = scene.cluster;
    const node = bookieNear(target, scene);
    return controller && controller !== node ? cut(scene.cluster, oneWay([controller], [node])) : undefined;
  },
} satisfies Record<string, Fault>;

function bookieNear(node: ClusterNode, { cluster, dice }: Scene): ClusterNode {
  return node.isBookie ? node : dice.pick(cluster.bookies);
}

/** A bookie that finds damage has the ledger sealed, so a recovery would seldom come in time to hear its answer. */
async function askWhileOpen(
  { id }: ClusterNode,
  { ledgerId, entryId }: EntryRecord,
  { cluster, observer }: Scene,
) {
  const bookie = cluster.image?.ledgers.bookies.get(id);
  const ledger = observer.ledgers.byId.get(ledgerId)!;
  const request = { ledgerId, fence: false, entryIds: [entryId], maxBytes: 0 };
  for (let count = 0; bookie && count < 60 && ledger.state.sealed === null && !ledger.isDeleted; count++) {
    await sleep(cluster.client.host.clock, 40);
    await cluster.client.askBookie(bookie, ReadEntries, request);
  }
}
