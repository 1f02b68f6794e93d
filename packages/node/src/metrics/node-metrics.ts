import { errorName } from '@lograft/protocol';
import { family, histogram, type Metric, type Sample, single } from './metric.ts';
import type { Reading } from './probe.ts';

/** Of a node of any role. */
export const nodeMetrics: readonly Metric<Reading>[] = [
  family('lograft_build_info', ['version'], 'Always 1, with the release that the node runs.', ({ node }) => [
    [{ version: node.cluster.image.formats.own.name }, 1],
  ]),
  family(
    'lograft_connections',
    ['listener'],
    'Open connections, of clients and of other nodes.',
    ({ node }) =>
      node.parts.config.listeners.map(({ name }) => [{ listener: name }, node.server.connectionCount(name)]),
  ),
  histogram(
    'lograft_request_duration_seconds',
    ['api'],
    'From decoding a request to having its reply, with any wait for replicas or records. Its count is that of the requests.',
    ({ node }) => Array.from(node.server.requestStats, ([api, { durations }]) => [{ api }, durations]),
  ),
  family(
    'lograft_request_errors_total',
    ['api', 'error'],
    "Errors in replies, by Kafka's names. A reply counts once for each partition that has one.",
    function* ({ node }) {
      for (const [api, { errorCounts }] of node.server.requestStats)
        for (const [code, count] of errorCounts) yield [{ api, error: errorName(code) }, count];
    },
  ),
  family(
    'lograft_disk_capacity_bytes',
    ['directory'],
    "The size of a data directory's file system.",
    ({ disks }) => disks.map(({ directory, capacityBytes }) => [{ directory }, capacityBytes]),
  ),
  family('lograft_disk_free_bytes', ['directory'], 'What is free of it.', ({ disks }) =>
    disks.map(({ directory, freeBytes }) => [{ directory }, freeBytes]),
  ),
  single(
    'lograft_disk_full',
    '1 while the broker or the bookie refuses writes for lack of space.',
    ({ node: { broker, bookie } }) =>
      (broker ?? bookie) && (broker?.space.isFull === true || bookie?.store.space.isReadOnly === true),
  ),
  single(
    'lograft_bookie_damaged_ledgers',
    'Ledgers of which this bookie has lost or damaged entries, until it has fetched them again.',
    ({ node }) => node.bookie?.store.damagedLedgerIds.length,
  ),
];

export const raftMetrics: readonly Metric<Reading>[] = [
  single('lograft_raft_term', 'The term, which rises with each election.', ({ node }) => node.raft.term),
  single(
    'lograft_raft_has_leader',
    '1 while the node knows of a controller.',
    ({ node }) => node.raft.leader !== undefined,
  ),
  single('lograft_raft_is_leader', '1 on the controller.', ({ node }) => node.raft.isActiveLeader),
  single('lograft_raft_voters', 'How many voters the quorum has.', ({ node }) => node.raft.voters.length),
  single(
    'lograft_raft_applied_index',
    'The last entry of the metadata log that the node has applied.',
    ({ node }) => node.raft.appliedIndex,
  ),
  single(
    'lograft_raft_commit_index',
    'On the controller: the last entry that is committed.',
    ({ node }) => node.raft.describe()?.commitIndex,
  ),
  family(
    'lograft_raft_voter_lag_entries',
    ['voter'],
    'On the controller: the committed entries that a voter is not known to have.',
    ({ node }) => {
      const { voters = [], commitIndex = 0 } = node.raft.describe() ?? {};
      return voters.map(({ nodeId, matchIndex }): Sample => [
        { voter: nodeId },
        Math.max(0, commitIndex - Math.max(0, matchIndex)),
      ]);
    },
  ),
  family(
    'lograft_raft_voter_lag_seconds',
    ['voter'],
    'On the controller: the time since a voter last had the whole log, or +Inf if it has not in this term.',
    ({ node }) =>
      (node.raft.describe()?.voters ?? []).map(({ nodeId, lastCaughtUpWallMs: thenMs }): Sample => {
        const lagMs = thenMs < 0 ? Infinity : Math.max(0, node.parts.host.clock.wallMs() - thenMs);
        return [{ voter: nodeId }, lagMs / 1000];
      }),
  ),
];
