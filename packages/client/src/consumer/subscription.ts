import { ErrorCode } from '@lograft/protocol';
import { accepted, ClientError } from '../client-error.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { topicLabel, type TopicPartition } from '../cluster/topic.ts';

/** An application often starts before the one that creates its topic. */
const MISSING_TOPIC_CHECK_MS = 500;
const ABSENT: readonly number[] = [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, ErrorCode.LEADER_NOT_AVAILABLE];

/** By the names of the topics that exist. */
export type PartitionCounts = ReadonlyMap<string, number>;

/** The topics that a consumer was told to read, and what the cluster has of them. */
export class Subscription {
  /** Sorted. A name stays whether or not its topic exists. */
  topics: readonly string[] = [];
  counts: PartitionCounts = new Map();
  /** Those of the other members of a group that this one leads. */
  otherTopics: readonly string[] = [];
  private first:
    | { readonly counts: PartitionCounts; readonly ids: ReadonlyMap<string | null, string> }
    | undefined;
  private ids = new Map<string | null, string>();
  private readonly missing = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly wanted: readonly string[] | RegExp,
  ) {}

  get checkIntervalMs(): number {
    const isWaiting = this.missing.size > 0 || this.topics.length === 0;
    return Math.min(this.cluster.settings.metadataMaxAgeMs, isWaiting ? MISSING_TOPIC_CHECK_MS : Infinity);
  }

  get partitions(): TopicPartition[] {
    return this.topics.flatMap((topic) =>
      Array.from({ length: this.counts.get(topic) ?? 0 }, (_, partition) => ({ topic, partition })),
    );
  }

  /** Whether the partition has appeared since this consumer started, so that all of its records are new. */
  isNew({ topic, partition }: TopicPartition): boolean {
    const isSameTopic = this.first?.ids.get(topic) === this.ids.get(topic);
    return !isSameTopic || partition >= (this.first?.counts.get(topic) ?? 0);
  }

  refresh(): Promise<void> {
    const { retries, settings } = this.cluster;
    return retries.run('list the topics to read', settings.timeoutMs, () => this.ask());
  }

  private async ask(): Promise<void> {
    const { wanted, otherTopics } = this;
    const asked = wanted instanceof RegExp ? null : [...new Set([...wanted, ...otherTopics])];
    const answers = (await this.cluster.metadata(asked)).topics;
    if (otherTopics !== this.otherTopics) return this.ask();
    // `search` ignores the state that a global or sticky pattern carries from one match to the next.
    const topics =
      wanted instanceof RegExp
        ? answers.flatMap(({ name, isInternal }) =>
            name && !isInternal && name.search(wanted) >= 0 ? name : [],
          )
        : wanted;
    const byName = new Map(answers.map((answer) => [answer.name, answer]));
    const own = new Set(topics);
    const counts = new Map<string, number>();
    for (const topic of new Set([...own, ...otherTopics])) {
      const answer = byName.get(topic);
      // Another member's bad topic is that member's to report.
      if (own.has(topic) && !ABSENT.includes(answer?.errorCode ?? -1)) accepted(answer, topicLabel(topic));
      if (answer?.errorCode !== ErrorCode.NONE) continue;
      // Partitions are never taken from a topic, but a broker may lag.
      counts.set(topic, Math.max(answer.partitions.length, this.countIfSame(topic, answer.topicId)));
    }
    this.ids = new Map(answers.map(({ name, topicId }) => [name, topicId]));
    this.topics = [...own].sort();
    this.counts = counts;
    this.first ??= { counts, ids: this.ids };
    this.noteMissing();
  }

  private countIfSame(topic: string, id: string): number {
    return this.ids.get(topic) === id ? (this.counts.get(topic) ?? 0) : 0;
  }

  private noteMissing(): void {
    for (const topic of this.missing) if (this.counts.has(topic)) this.missing.delete(topic);
    for (const topic of this.topics) {
      if (this.counts.has(topic) || this.missing.has(topic)) continue;
      this.missing.add(topic);
      const error = new ClientError(
        'UNKNOWN_TOPIC_OR_PARTITION',
        `The broker knows no ${topicLabel(topic)}.`,
      );
      this.cluster.publish({ type: 'retry', action: `find ${topicLabel(topic)}`, error });
    }
  }
}
