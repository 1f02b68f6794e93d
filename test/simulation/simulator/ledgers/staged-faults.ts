// Faults of several steps, which chance would hardly ever put in order. They keep their own time.
import { MovePartition } from '@lograft/protocol';
import { cut, type Fault, oneWay, type Scene } from '../faults.ts';

/** Long enough for a batch or two to come. */
const LONELY_MS = 120;
const STAGE_MS = 350;

export const stagedFaults = {
  /**
   * The newest entries reach one bookie alone, and the partition is moved. The new owner's fence to a second bookie
   * is lost, and the first may fall silent once it is fenced.
   */
  'a torn recovery'(_node, scene) {
    const { cluster, observer, dice } = scene;
    const cast = castOpenLedger(scene);
    if (cast === undefined) return undefined;
    const { ledger, owner, ensemble } = cast;
    const keeper = ensemble.includes(owner) ? owner : dice.pick(ensemble);
    const others = ensemble.filter((bookie) => bookie !== keeper);
    const unfenced = dice.pick(others.filter((bookie) => bookie !== cluster.controller));
    const heir = dice.pick(cluster.brokers.filter((broker) => ![owner, keeper, unfenced].includes(broker)));
    if (heir === undefined || unfenced === undefined) return undefined;

    const { client, world } = cluster;
    const { clock } = client.host;
    const ends = [cut(cluster, oneWay([owner], others))];
    const dropAndMend = (from: typeof owner, to: typeof owner) => {
      world.network.reset(from.machine.name, to.machine.name);
      world.network.mend(from.machine.name, to.machine.name);
    };
    let isFencing = false;
    clock.after(LONELY_MS, () => {
      isFencing = true;
      // The keeper may be on the owner's node, and the heir must hear from it.
      dropAndMend(owner, heir);
      ends.push(cut(cluster, oneWay([heir], [unfenced])));
      const { topic, state } = ledger.partition;
      const request = { topic, partition: state.index, brokerId: heir.id, timeoutMs: 100 };
      client.ask(heir, MovePartition, 0, request).catch(client.host.fail);
    });
    observer.add('torn recovery', {
      onFence(bookie, fenced) {
        if (fenced !== ledger || !isFencing) return;
        if (bookie === keeper && !dice.oneIn(3)) ends.push(cut(cluster, oneWay([heir], [keeper])));
        if (ledger.fencedBy.size <= ensemble.length - ledger.state.ackQuorum) return;
        isFencing = false;
        clock.endOfTurn(() => dropAndMend(heir, unfenced));
      },
    });
    clock.after(STAGE_MS, () => {
      isFencing = false;
      for (const end of ends) end?.();
    });
    return () => {};
  },
  /** The newest entries reach one bookie, which then dies. The others get them one after another. */
  'kill the bookie that is ahead'(_node, scene) {
    const { cluster, supervisor, dice } = scene;
    const cast = castOpenLedger(scene);
    const remote = cast?.ensemble.filter((bookie) => bookie !== cast.owner) ?? [];
    if (cast === undefined || remote.length < 2) return undefined;
    const victim = dice.pick(remote);
    const { clock } = cluster.client.host;
    for (const bookie of remote.filter((each) => each !== victim))
      clock.after(STAGE_MS + dice.between(0, 50), cut(cluster, oneWay([cast.owner], [bookie]))!);
    clock.after(LONELY_MS, () => {
      const release = supervisor.takeDown([victim], () => victim.kill());
      clock.after(STAGE_MS, release);
    });
    return () => {};
  },
} satisfies Record<string, Fault>;

function castOpenLedger({ cluster, observer, dice }: Scene) {
  const open = observer.ledgers.live.filter(
    ({ state, partition }) => state.sealed === null && state.leaderEpoch === partition.state.leaderEpoch,
  );
  if (open.length === 0) return undefined;
  const ledger = dice.pick(open);
  const owner = cluster.node(ledger.partition.state.leader);
  return { ledger, owner, ensemble: cluster.ensemble(ledger.state) };
}
