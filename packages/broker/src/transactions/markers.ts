// A marker whose answer was lost is sent again, and the first copy may then turn up late. Under the older protocol it
// would end the producer's next transaction. So a copy is good only for the leader epoch that it names, and within
// that epoch, only until the leader has heard from a later connection of the same broker.
import { type MarkerCourier, occasionalWarning, type TopicPartition } from '@lograft/coordinator';
import type { MarkerWrite } from '@lograft/partition';
import { defineService, ErrorCode, ProtocolError, type Service } from '@lograft/protocol';
import type { BrokerContext } from '../context.ts';
import { type Appending, commitMarker } from './append-marker.ts';
import { Outbox, type OutboxHost } from './outbox.ts';
import { AppendMarkers, type LinkId, type MarkerOrder } from './peer-apis.ts';

const FIRST_PAUSE_MS = 10;
const MAX_PAUSE_MS = 1000;
const WARN_AFTER_MS = 30_000;

export type MarkerContext = Appending & Pick<BrokerContext, 'config'> & { readonly host: OutboxHost };

/** Carries the markers of this broker's coordinator to the partitions' leaders, and takes in those of others. */
export class Markers implements MarkerCourier {
  readonly service: Service;
  readonly outbox: Outbox<MarkerOrder>;
  /** By broker id. */
  private readonly newestLinks = new Map<number, LinkId>();
  private readonly warn: (message: string) => void;

  constructor(private readonly context: MarkerContext) {
    const { nodeId } = context.config;
    const { image } = context.cluster;
    const serve = (orders: readonly MarkerOrder[]): ReturnType<typeof commitMarker>[] =>
      orders.map((order) => commitMarker(context, order));
    this.warn = occasionalWarning(context.host);
    this.outbox = new Outbox(context.host, {
      nodeId,
      image,
      serve,
      request: (connection, items, { linkNumber: number, timeoutMs }) => {
        const link = { brokerId: nodeId, brokerEpoch: image.brokers.get(nodeId)?.epoch ?? -1, number };
        return connection.request(AppendMarkers, 0, { link, items }, timeoutMs);
      },
    });
    this.service = defineService(AppendMarkers, async ({ link, items }, call) => {
      this.checkNewest(link);
      const answers = serve(items);
      call.letNextStart();
      return { errorCodes: (await Promise.all(answers)).map((error) => ErrorCode[error]) };
    });
  }

  deliver(
    marker: MarkerWrite,
    partitions: readonly TopicPartition[],
    delivery: { isWanted(): boolean; onDone(): void },
  ): void {
    const isWanted = (): boolean => delivery.isWanted();
    Promise.all(partitions.map((partition) => this.deliverTo(partition, marker, isWanted)))
      .then(() => (isWanted() ? delivery.onDone() : undefined))
      .catch(this.context.host.fail);
  }

  private async deliverTo(
    { topic, index }: TopicPartition,
    marker: MarkerWrite,
    isWanted: () => boolean,
  ): Promise<void> {
    const { host, cluster } = this.context;
    const find = (): { leader: number; leaderEpoch: number } | undefined =>
      cluster.image.topicNamed(topic)?.partitions[index];
    const startMs = host.clock.monotonicMs();
    for (let pauseMs = FIRST_PAUSE_MS; isWanted(); pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
      const state = find();
      if (state === undefined) return;
      const { leader, leaderEpoch } = state;
      const error = await this.outbox.send(leader, { topic, index, leaderEpoch, marker });
      // A partition that knows a later epoch of the producer has nothing open under this one.
      if (error === 'NONE' || error === 'INVALID_PRODUCER_EPOCH') return;
      if (host.clock.monotonicMs() - startMs >= WARN_AFTER_MS)
        this.warn(
          `A transaction of producer ${marker.producerId} cannot end in ${topic}-${index} yet: ${error}`,
        );
      await cluster.changed.until(() => find()?.leaderEpoch !== leaderEpoch, pauseMs);
    }
  }

  private checkNewest(link: LinkId): void {
    if (!this.context.cluster.image.brokers.has(link.brokerId))
      throw new ProtocolError(`markers come from broker ${link.brokerId}, which is not registered`);
    const newest = this.newestLinks.get(link.brokerId) ?? link;
    if ((link.brokerEpoch - newest.brokerEpoch || link.number - newest.number) < 0)
      throw new ProtocolError(`markers come on a connection that broker ${link.brokerId} has given up`);
    this.newestLinks.set(link.brokerId, link);
  }
}
