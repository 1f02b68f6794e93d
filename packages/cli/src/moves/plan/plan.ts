// From a cluster's layout and a goal to the moves that reach it. Nothing here asks the cluster anything.
import { OperatorError } from '@lograft/host';
import { size } from '../../ledgers/size.ts';
import {
  type Broker,
  bytesToCopy,
  type Goal,
  isSameList,
  type Layout,
  type Move,
  nameOf,
  type Partition,
  without,
} from './layout.ts';
import { type Freedom, freedomOfLeader, freedomOfReplicas, type Targets } from './rules.ts';
import { spread } from './spread.ts';

/** Those that are under way come first. Throws an `OperatorError` if the goal cannot be reached safely. */
export function planMoves({ brokers, partitions }: Layout, goal: Goal): Move[] {
  const live = brokers.filter(({ id, isLive }) => isLive && !(goal.kind === 'drain' && id === goal.brokerId));
  checkRacks(live);
  const targets: Targets = {
    liveIds: live.map(({ id }) => id),
    registeredIds: brokers.map(({ id }) => id),
    fullIds: live.filter(({ roomBytes = Infinity }) => roomBytes <= 0).map(({ id }) => id),
  };
  const racks = new Map(brokers.flatMap(({ id, rack }) => (rack === undefined ? [] : [[id, rack] as const])));

  const replicas = choose(
    partitions,
    racks,
    (partition) => freedomOfReplicas(partition, goal, targets),
    ({ replicas: present, movingFrom = [] }) => [...present, ...movingFrom],
  );
  const leaders = choose(
    partitions,
    new Map(),
    (partition, index) => freedomOfLeader(partition, replicas[index] as number[], goal, targets),
    ({ replicas: present }) => present.slice(0, 1),
  );

  const moves = partitions.flatMap((partition, index) => {
    const [chosen, leader] = [replicas[index] as number[], leaders[index] as number[]];
    // The followers that stay keep their order, which is that of failover.
    const kept = partition.replicas.filter((id) => chosen.includes(id));
    const move = moveOf(partition, [...new Set([...leader, ...kept, ...chosen])]);
    return move !== undefined && (move.state !== 'running' || serves(move, goal)) ? move : [];
  });
  checkReceivers(moves, brokers);
  return [...moves.filter(({ state }) => state !== 'new'), ...moves.filter(({ state }) => state === 'new')];
}

function choose(
  partitions: readonly Partition[],
  racks: ReadonlyMap<number, string>,
  freedomOf: (partition: Partition, index: number) => Freedom,
  presentOf: (partition: Partition) => readonly number[],
): number[][] {
  const choices = partitions.map((partition, index) => ({
    ...freedomOf(partition, index),
    topic: partition.topic,
    present: presentOf(partition),
  }));
  const chosen = spread(choices, racks);
  return choices.map(({ fixed }, index) => [...fixed, ...(chosen[index] as number[])]);
}

function moveOf(current: Partition, to: readonly number[]): Move | undefined {
  const { topic, partition, replicas, movingFrom, sizeBytes, isLedger } = current;
  const move = { topic, partition, from: movingFrom ?? replicas, to, sizeBytes, isLedger };
  if (movingFrom !== undefined)
    return { ...move, state: isSameList(replicas, to) ? 'running' : 'redirected' };
  return isSameList(replicas, to) ? undefined : { ...move, state: 'new' };
}

/** Whether the goal has to wait for a move that is under way. */
function serves({ topic, from }: Move, goal: Goal): boolean {
  if (goal.kind === 'drain') return from.includes(goal.brokerId);
  return goal.kind === 'balance' || goal.topics.has(topic);
}

function checkRacks(brokers: readonly Broker[]): void {
  const rackless = brokers.find(({ rack }) => rack === undefined);
  if (rackless !== undefined && brokers.some(({ rack }) => rack !== undefined))
    throw new OperatorError(`Broker ${rackless.id} has no broker.rack, but other brokers have one.`);
}

function checkReceivers(moves: readonly Move[], brokers: readonly Broker[]): void {
  const liveIds = brokers.filter(({ isLive }) => isLive).map(({ id }) => id);
  for (const move of moves) {
    const [downId] = without(move.to, [...move.from, ...liveIds]);
    if (downId === undefined) continue;
    throw new OperatorError(
      `${nameOf(move)} is moving to broker ${downId}, which is down. Start that, or run lograft cluster moves --cancel.`,
    );
  }
  // What a running move has copied is on the disk already.
  const fresh = moves.filter(({ state }) => state !== 'running');
  for (const { id, roomBytes = Infinity } of brokers) {
    const incomingBytes = bytesToCopy(fresh, id);
    if (incomingBytes > Math.max(0, roomBytes))
      throw new OperatorError(
        `Broker ${id} would get ${size(incomingBytes)}, and has room for ${size(Math.max(0, roomBytes))}.`,
      );
  }
}
