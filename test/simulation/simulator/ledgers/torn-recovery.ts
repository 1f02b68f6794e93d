import { MovePartition } from '@lograft/protocol';
import { cut, type Fault, oneWay } from '../faults.ts';

const LONELY_MS = 120;

/**
 * Steps that chance would hardly ever put in order. The owner's newest entries reach one bookie alone, and the
 * partition is moved. The new owner's fence to a second bookie is lost, and the first falls silent once it is fenced.
 */
export const tearRecovery: Fault = (_node, { cluster, observer, dice }) => {
  const ledger = dice.pick(observer.ledgers.live.filter(({ state }) => state.sealed === null));
  if (ledger === undefined || ledger.partition.state.leader < 0) return undefined;
  const { topic, state } = ledger.partition;
  const owner = cluster.node(state.leader);
  const ensemble = cluster.ensemble(ledger.state);
  const keeper = ensemble.includes(owner) ? owner : dice.pick(ensemble);
  const others = ensemble.filter((bookie) => bookie !== keeper);
  const heir = dice.pick(cluster.brokers.filter((broker) => broker !== owner && broker !== keeper));
  const unfenced = dice.pick(others.filter((bookie) => bookie !== heir));
  if (heir === undefined || unfenced === undefined) return undefined;

  const { client, world } = cluster;
  const ends = [cut(cluster, oneWay([owner], others))];
  let letThrough: (() => void) | undefined;
  const moving = client.host.clock.after(LONELY_MS, () => {
    ends.push((letThrough = cut(cluster, oneWay([heir], [unfenced]))));
    const request = { topic, partition: state.index, brokerId: heir.id, timeoutMs: 100 };
    client.ask(unfenced.config.isBroker ? unfenced : heir, MovePartition, 0, request).catch(client.host.fail);
  });
  observer.add('torn recovery', {
    onFence(bookie, fenced) {
      if (fenced !== ledger || letThrough === undefined) return;
      if (bookie === keeper) ends.push(cut(cluster, oneWay([heir], [keeper])));
      if (ledger.fencedBy.size <= ensemble.length - ledger.state.ackQuorum) return;
      const mend = letThrough;
      letThrough = undefined;
      client.host.clock.endOfTurn(() => {
        world.network.reset(heir.machine.name, unfenced.machine.name);
        mend();
      });
    },
  });
  return () => {
    moving.cancel();
    letThrough = undefined;
    for (const end of ends) end?.();
  };
};
