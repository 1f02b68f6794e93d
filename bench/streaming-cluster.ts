import { createTopic, waitForIsr } from '../test/support/admin.ts';
import { Cluster, type Product } from '../test/support/index.ts';
import { PRODUCT_NAMES } from './contender.ts';
import type { Load, Tally, Topic } from './load.ts';
import { WORKLOAD } from './plan.ts';

const NODE_IDS = [1, 2, 3];
/** Each node leads one partition. */
const ASSIGNMENT = NODE_IDS.map((_, first) => [...NODE_IDS.slice(first), ...NODE_IDS.slice(0, first)]);

/** Three nodes with default settings, to which something is done while a producer writes. */
export class StreamingCluster {
  private topicCount = 0;

  private constructor(
    readonly cluster: Cluster,
    private readonly load: Load,
  ) {}

  /** Adds the end of each node's log to a failure. */
  static async use<Result>(
    load: Load,
    product: Product,
    work: (subject: StreamingCluster) => Promise<Result>,
  ): Promise<Result> {
    const cluster = await Cluster.start({ product, nodes: NODE_IDS.length });
    try {
      return await work(new StreamingCluster(cluster, load));
    } catch (cause) {
      throw new Error(`${PRODUCT_NAMES[product]} failed.\n${cluster.logTails(15)}`, { cause });
    } finally {
      await cluster.destroy();
    }
  }

  /** Names a topic, and creates nothing. */
  newTopic(partitions: number): Topic {
    const brokers = this.cluster.nodes.map(({ address }) => address);
    const name = `bench-${++this.topicCount}`;
    return { brokers, name, partitions, replicas: brokers.length, recordBytes: WORKLOAD.recordBytes };
  }

  /** Counts the sends to a new topic from the start of `event` until every partition takes writes after it. */
  async during(
    recordsPerSecond: number,
    event: (topic: Topic) => Promise<void>,
  ): Promise<Tally & { topic: Topic }> {
    const { cluster, load } = this;
    const topic = this.newTopic(ASSIGNMENT.length);
    await createTopic(cluster, topic.name, { assignment: ASSIGNMENT, configs: { 'min.insync.replicas': 2 } });
    await load.stream(topic, { producers: 1, recordsPerSecond });
    // The first takes in the connecting, and the second the sends that queued behind it.
    await load.progress();
    await load.progress();
    await load.check(topic);
    await event(topic);
    const tally = await load.progress();
    for (const error of await load.finish()) console.error(error);
    return { ...tally, topic };
  }

  async inSync({ name }: Topic): Promise<void> {
    await waitForIsr(this.cluster, name, NODE_IDS);
  }
}
