import { describe, expect, test } from 'vitest';
import { findProblems } from './problems.ts';
import type { ClusterSnapshot, NodeSnapshot, PartitionSnapshot } from './snapshot.ts';
import { findStopBlockers } from './stop-blockers.ts';

const IDS = [1, 2, 3];
const FULL = { disk: { capacityBytes: 100, freeBytes: 0, isFull: true } };

interface Faults {
  readonly nodes?: Record<number, Partial<NodeSnapshot>>;
  readonly behindIds?: number[];
  readonly partition?: Partial<PartitionSnapshot>;
  /** Its ensemble, write quorum and ack quorum. */
  readonly ledger?: [number, number, number];
}

/** Three nodes with every role. */
function clusterWith({ nodes = {}, behindIds = [], partition, ledger }: Faults): ClusterSnapshot {
  const [address, place] = [
    { host: 'node', port: 1 },
    { topic: 'orders', partition: 0 },
  ];
  const [ensembleSize = 0, writeQuorum = 0, ackQuorum = 0] = ledger ?? [];
  const ledgers = [{ ensembleSize, writeQuorum, ackQuorum, ensembles: [IDS.slice(0, ensembleSize)] }];
  return {
    controller: { id: 1, term: 1 },
    nodes: IDS.map((id) => ({
      ...address,
      id,
      roles: ['broker', 'controller', 'bookie'],
      rack: null,
      state: 'up',
      disk: null,
      ...nodes[id],
    })),
    quorum: IDS.map((nodeId) => ({
      ...address,
      nodeId,
      directoryId: `disk-${nodeId}`,
      isVoter: true,
      isCaughtUp: !behindIds.includes(nodeId) && nodes[nodeId]?.state !== 'down',
      lag: 0,
    })),
    partitions: partition
      ? [{ ...place, leader: 1, replicas: IDS, isr: IDS, minInsyncReplicas: 2, ...partition }]
      : [],
    ledgerPartitions: ledger ? [{ ...place, owner: 1, ledgers }] : [],
    writableBookieIds: IDS,
  };
}

const down = { state: 'down' } as const;

describe('node 1 can stop', () => {
  test.for<[string, Faults, string[]]>([
    ['in a healthy cluster', { partition: {}, ledger: [3, 3, 2] }, []],
    ['if it is down already', { nodes: { 1: down }, partition: { leader: 2, isr: [2, 3] } }, []],
    ['unless another voter is behind', { behindIds: [2] }, ['QUORUM_LOST']],
    ['unless another voter is shutting down', { nodes: { 2: { state: 'unready' } } }, ['QUORUM_LOST']],
    [
      'unless a member of the ISR has died unnoticed',
      { nodes: { 2: down }, partition: {} },
      ['QUORUM_LOST', 'PARTITIONS_UNDER_MIN_ISR'],
    ],
    [
      'unless a member of the ISR is full',
      { nodes: { 2: FULL }, partition: {} },
      ['PARTITIONS_UNDER_MIN_ISR'],
    ],
    ['unless it has the only copy in sync', { partition: { isr: [1] } }, ['PARTITIONS_OFFLINE']],
    ['unless a short ISR waits for it', { partition: { leader: 2, isr: [2] } }, ['PARTITIONS_UNDER_MIN_ISR']],
    ['unless a ledger may have entries on it alone', { ledger: [2, 2, 1] }, ['LEDGERS_UNREADABLE']],
    ['unless a ledger has no bookie to spare', { ledger: [3, 2, 2] }, ['LEDGERS_UNWRITABLE']],
  ])('%s', ([, faults, codes]) => {
    expect(findStopBlockers(clusterWith(faults), 1).map(({ code }) => code)).toEqual(codes);
  });
});

describe('health', () => {
  test.for<[string, Faults, string[]]>([
    ['finds nothing in a healthy cluster', { partition: {}, ledger: [3, 3, 2] }, []],
    ['names a full disk', { nodes: { 2: FULL } }, ['DISK_FULL']],
    ['names a voter that is behind', { behindIds: [2] }, ['VOTER_BEHIND']],
    ['names a starting voter once', { nodes: { 2: { state: 'unready' } }, behindIds: [2] }, ['NODE_UNREADY']],
    ['counts an offline partition once', { partition: { leader: -1, isr: [] } }, ['PARTITIONS_OFFLINE']],
    ['counts a short ISR once', { partition: { isr: [1] } }, ['PARTITIONS_UNDER_MIN_ISR']],
    [
      'names what a dead node has left short',
      { nodes: { 3: down }, partition: { isr: [1, 2] }, ledger: [3, 3, 2] },
      ['LEDGERS_UNDER_REPLICATED', 'NODE_DOWN', 'PARTITIONS_UNDER_REPLICATED'],
    ],
  ])('%s', ([, faults, codes]) => {
    const found = findProblems(clusterWith(faults)).map(({ code }) => code);
    expect(found.sort()).toEqual(codes);
  });
});

test('without a controller nothing else is judged, and no node can stop', () => {
  const cluster = { ...clusterWith({}), controller: null };
  for (const problems of [findProblems(cluster), findStopBlockers(cluster, 1)])
    expect(problems.map(({ code }) => code)).toEqual(['NO_CONTROLLER']);
});
