import { type PartitionState, resolveTopicConfig, type Settings, type TopicState } from '@lograft/metadata';
import { ProducerState } from '@lograft/partition';
import type { LogStore } from '@lograft/storage';
import type { SavedMarks } from './high-watermark-file.ts';
import type { LocalCopy, ReplicationHost } from './local-copy.ts';

interface Wanted {
  readonly topic: TopicState;
  readonly state: PartitionState;
  readonly nodeSettings: Settings;
  readonly saved: SavedMarks | undefined;
}

/** Opens or creates a partition's log, and holds it against what is known of it from elsewhere. */
export async function openCopy(
  host: ReplicationHost,
  store: LogStore,
  { topic, state, nodeSettings, saved }: Wanted,
): Promise<LocalCopy> {
  const name = `${topic.name}-${state.index}`;
  const config = resolveTopicConfig(topic.settings, nodeSettings);
  const producers = new ProducerState(host.clock);
  const log = await store.openLog(
    { topic: topic.name, topicId: topic.id, partition: state.index },
    config,
    producers,
  );
  const highWatermark = Math.min(Math.max(saved?.highWatermark ?? 0, log.startOffset), log.endOffset);
  const isShort = log.wasOpenedShort || log.endOffset < (saved?.endOffset ?? 0);
  return { name, config, log, producers, highWatermark, damage: isShort ? { isCut: true } : undefined };
}
