// The requests that a read makes, each to the leaders of its partitions.
import type { TopicDescription } from '@lograft/client';
import {
  accepted,
  type Broker,
  chunksOf,
  groupBy,
  isRetriable,
  listOffsets,
  refusalIn,
  topicLabel,
} from '@lograft/client/parts';
import { ErrorCode, Fetch, READ_COMMITTED, type ResponseOf } from '@lograft/protocol';
import type { Client } from '../client.ts';
import type { Chunk } from './batches.ts';
import type { Lane } from './cursor.ts';

export const FETCH_BYTES = 1024 * 1024;
const PARTITIONS_PER_LOOKUP = 500;
const PATIENCE_MS = 3000;
const READ_UNCOMMITTED = 0;
const BY_TOPIC_ID = { min: 13 };

type Fetched = ResponseOf<typeof Fetch>['responses'][number]['partitions'][number];

export interface Wanted {
  readonly lane: Lane;
  readonly offset: number;
}

/** `exhausted`: compaction has left nothing from the offset on. `moved`: the log no longer holds the offset. */
export type Outcome = Chunk | 'exhausted' | 'moved';

export class Leaders {
  /** For the rest of this call. */
  readonly unreachable = new Set<Lane>();

  constructor(
    private readonly client: Client,
    private readonly topic: TopicDescription,
  ) {}

  /** Or else one who may only describe the topic would be shown an empty one, until it had a record. */
  async checkRightToRead(): Promise<void> {
    const partitions = [{ partition: -1, fetchOffset: 0, partitionMaxBytes: 0 }];
    const request = { maxWaitMs: 0, minBytes: 0, topics: [{ topicId: this.topic.id, partitions }] };
    const answer = (await this.client.cluster.askAny(Fetch, request, BY_TOPIC_ID)).responses[0]
      ?.partitions[0];
    if (answer?.errorCode === ErrorCode.TOPIC_AUTHORIZATION_FAILED)
      accepted(answer, topicLabel(this.topic.name));
  }

  /** Leaves out the lanes that are unreachable. For a time, the offset is -1 if no record is as new. */
  async lookUp(lanes: readonly Lane[], at: 'earliest' | 'latest' | number): Promise<Map<Lane, number>> {
    const offsets = new Map<Lane, number>();
    await this.askEach(
      lanes.map((lane) => ({ lane, topic: this.topic.name, partition: lane.partition })),
      PARTITIONS_PER_LOOKUP,
      async (broker, places) => {
        const answers = await listOffsets(broker, places, at);
        return () => {
          for (const place of places) {
            const answer = answers.for(place);
            if (this.isServed(place.lane, answer)) offsets.set(place.lane, answer.offset);
          }
        };
      },
    );
    return offsets;
  }

  /** The first of each leader's partitions is sure to get an outcome, unless it is unreachable. */
  async fetch(wanted: readonly Wanted[], partitionMaxBytes: number): Promise<Map<Lane, Outcome>> {
    const outcomes = new Map<Lane, Outcome>();
    const fetchAt = async (isolationLevel: number, all: readonly Wanted[]): Promise<Wanted[]> => {
      const unstable: Wanted[] = [];
      await this.askEach(all, all.length, async (broker, some) => {
        const partitions = some.map(({ lane, offset }) => ({
          partition: lane.partition,
          fetchOffset: offset,
          partitionMaxBytes,
        }));
        const topics = [{ topicId: this.topic.id, partitions }];
        const request = { maxWaitMs: 0, minBytes: 0, maxBytes: FETCH_BYTES, isolationLevel, topics };
        const { responses } = await broker.request(Fetch, request, { versions: BY_TOPIC_ID });
        return () => {
          let isFirst = true;
          for (const each of some) {
            const answer = responses[0]?.partitions.find(
              ({ partitionIndex }) => partitionIndex === each.lane.partition,
            );
            const outcome = this.judge(each, answer, isolationLevel, isFirst);
            if (outcome === 'unstable') unstable.push(each);
            else if (outcome !== undefined) outcomes.set(each.lane, outcome);
            if (typeof outcome === 'object') isFirst = false;
          }
        };
      });
      return unstable;
    };
    // Only a fetch of committed records is told which were aborted.
    await fetchAt(READ_UNCOMMITTED, await fetchAt(READ_COMMITTED, wanted));
    return outcomes;
  }

  private judge(
    { lane, offset }: Wanted,
    answer: Fetched | undefined,
    isolationLevel: number,
    isFirst: boolean,
  ): Outcome | 'unstable' | undefined {
    if (answer?.errorCode === ErrorCode.OFFSET_OUT_OF_RANGE) return 'moved';
    if (!this.isServed(lane, answer)) return undefined;
    const { records, abortedTransactions, highWatermark, lastStableOffset } = answer;
    if (records?.length) return { bytes: records, aborted: abortedTransactions ?? undefined };
    if (offset >= highWatermark) return 'moved';
    // The last stable offset may have risen since the log was read, so only the other kind of fetch proves it empty.
    if (isolationLevel === READ_COMMITTED && (isFirst || offset >= lastStableOffset)) return 'unstable';
    // A later partition's batch may simply not have fitted.
    return isFirst ? 'exhausted' : undefined;
  }

  private isServed<Answer extends { errorCode: number }>(
    lane: Lane,
    answer: Answer | undefined,
  ): answer is Answer {
    if (answer?.errorCode === ErrorCode.NONE) return true;
    const error = refusalIn(answer, topicLabel(this.topic.name));
    if (!isRetriable(error)) throw error;
    this.unreachable.add(lane);
    return false;
  }

  /** `ask` gives what is to be done with the answer. A failure in that is the call's, and one in asking the leader's. */
  private async askEach<Item extends { readonly lane: Lane }>(
    items: readonly Item[],
    itemsPerRequest: number,
    ask: (broker: Broker, some: Item[]) => Promise<() => void>,
  ): Promise<void> {
    const { client, topic, unreachable } = this;
    const byLeader = groupBy(
      items.filter(({ lane }) => !unreachable.has(lane)),
      ({ lane }) => topic.partitions[lane.partition]?.leader,
    );
    const askLeader = async ([leader, led]: [number | undefined, Item[]]): Promise<void> => {
      let isAnswering = true;
      for (const some of chunksOf(led, itemsPerRequest)) {
        const use: (() => void) | false | undefined =
          isAnswering && (await client.askLeader(leader, (broker) => ask(broker, some), PATIENCE_MS));
        isAnswering = Boolean(use);
        if (use) use();
        else for (const { lane } of some) unreachable.add(lane);
      }
    };
    await Promise.all(Array.from(byLeader, askLeader));
  }
}
