import type { Durations } from '@lograft/broker';
import type { Clock } from '@lograft/host';
import type { Subject } from '@lograft/metadata';
import type { Member } from '../http/site.ts';
import type { Node } from '../node.ts';
import type { TlsFiles } from '../security/tls-files.ts';
import { HTTP_LISTENER } from '../settings/index.ts';
import { groupMetrics, partitionMetrics, trafficMetrics } from './broker-metrics.ts';
import { clusterMetrics } from './cluster-metrics.ts';
import { linesOf, type Origin } from './exposition.ts';
import { family, type Metric, type Sample, single } from './metric.ts';
import { nodeMetrics, raftMetrics } from './node-metrics.ts';
import { Pacer } from './pacer.ts';
import { Probe, type Reading } from './probe.ts';
import { processMetrics, watchEventLoop } from './process-metrics.ts';

/** These are given before a node has opened its directory too. */
const memberMetrics: readonly Metric<Member & { readonly httpTls: TlsFiles | undefined }>[] = [
  single(
    'lograft_ready',
    '1 while the node is ready, as /ready has it.',
    ({ node }) => node !== undefined && node.whyNotReady === undefined,
  ),
  family(
    'lograft_certificate_expiry_timestamp_seconds',
    ['listener'],
    "When the node's own certificate expires.",
    function* ({ node, httpTls }): Generator<Sample> {
      const files = new Map(node?.transport.filesByListener);
      if (httpTls !== undefined) files.set(HTTP_LISTENER, httpTls);
      for (const [listener, { expiryWallMs }] of files)
        if (expiryWallMs !== undefined) yield [{ listener }, expiryWallMs / 1000];
    },
  ),
];

/** Every metric, under its heading in docs/monitoring.md. */
export const CATALOGUE = {
  Process: processMetrics,
  Node: [...memberMetrics, ...nodeMetrics],
  Raft: raftMetrics,
  Cluster: clusterMetrics,
  Traffic: trafficMetrics,
  Partitions: partitionMetrics,
  Groups: groupMetrics,
};

const READ_METRICS = [
  nodeMetrics,
  raftMetrics,
  clusterMetrics,
  trafficMetrics,
  partitionMetrics,
  groupMetrics,
].flat();

const isNameless = ({ labels }: Metric<Reading>): boolean =>
  !labels.includes('topic') && !labels.includes('group');

/** Writes the metrics of a process and its nodes. It holds no series: each is read when the caller is ready for it. */
export class Scraper {
  private readonly probes = new WeakMap<Node, Probe>();
  private readonly pacer: Pacer;
  private readonly delays: Durations;

  constructor(
    private readonly clock: Clock,
    private readonly httpTls: TlsFiles | undefined,
  ) {
    this.pacer = new Pacer(clock);
    this.delays = watchEventLoop(clock);
  }

  /** Without a `viewer`, no topic or group is named. */
  async scrape(members: readonly Member[], viewer: Subject | undefined): Promise<AsyncIterable<string[]>> {
    const readings = await Promise.all(
      members.flatMap(({ node }) =>
        node ? this.probeOf(node).read({ withLags: viewer !== undefined }) : [],
      ),
    );
    return this.pacer.slices(this.lines(members, readings, viewer));
  }

  private *lines(
    members: readonly Member[],
    readings: readonly Reading[],
    viewer: Subject | undefined,
  ): Generator<string> {
    const mayDescribe = (): boolean => false;
    const ofProcess = [{ source: this.delays, labels: {}, mayDescribe }];
    for (const metric of processMetrics) yield* linesOf(metric, ofProcess);

    const { httpTls } = this;
    const ofMembers = members.map(({ config, node }) => ({
      source: { config, node, httpTls },
      labels: { node_id: config.nodeId },
      mayDescribe,
    }));
    for (const metric of memberMetrics) yield* linesOf(metric, ofMembers);

    const ofNodes = readings.map((reading) => originOf(reading, viewer));
    for (const metric of viewer ? READ_METRICS : READ_METRICS.filter(isNameless))
      yield* linesOf(metric, ofNodes);
  }

  private probeOf(node: Node): Probe {
    const probe = this.probes.get(node) ?? new Probe(node, this.clock, this.pacer);
    this.probes.set(node, probe);
    return probe;
  }
}

function originOf(reading: Reading, viewer: Subject | undefined): Origin<Reading> {
  const { gate, parts } = reading.node;
  return {
    source: reading,
    labels: { node_id: parts.config.nodeId },
    mayDescribe: (type, name) =>
      viewer !== undefined && gate.parts.authorizer.allows(viewer, 'DESCRIBE', type, name),
  };
}
