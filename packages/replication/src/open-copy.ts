import type { PartitionState, TopicConfig, TopicState } from '@lograft/metadata';
import { ProducerState } from '@lograft/partition';
import type { LogStore } from '@lograft/storage';
import type { SavedMarks } from './high-watermark-file.ts';
import type { LocalCopy, ReplicationHost } from './local-copy.ts';

interface Wanted {
  readonly topic: TopicState;
  readonly state: PartitionState;
  readonly arrivalEpoch: number;
  readonly config: TopicConfig;
  readonly saved: SavedMarks | undefined;
}

/** Opens or creates a partition's log, and holds it against what is known of it from elsewhere. */
export async function openCopy(
  host: ReplicationHost,
  store: LogStore,
  { topic, state, arrivalEpoch, config, saved }: Wanted,
): Promise<LocalCopy> {
  const name = `${topic.name}-${state.index}`;
  const producers = new ProducerState(host.clock);
  const log = await store.openLog(
    { topic: topic.name, topicId: topic.id, partition: state.index, arrivalEpoch },
    config,
    producers,
  );
  const highWatermark = Math.min(Math.max(saved?.highWatermark ?? 0, log.startOffset), log.endOffset);
  const isShort = log.wasOpenedShort || log.endOffset < (saved?.endOffset ?? 0);
  return {
    name,
    config,
    log,
    producers,
    highWatermark,
    heardHighWatermark: 0,
    cleanedByAllOffset: 0,
    damage: isShort ? { isCut: true } : undefined,
  };
}
