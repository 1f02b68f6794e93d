import type { Settings } from './settings/index.ts';

/** The `min.insync.replicas` of a topic that sets none. */
export function defaultMinInsync(clusterDefault: string | null, replicationFactor: number): number {
  return Number(clusterDefault ?? (replicationFactor >= 3 ? 2 : 1));
}

/** How large a partition's ISR must be for it to commit. Never more than it has replicas, as in Kafka. */
export function effectiveMinInsync(
  topicSettings: Settings,
  clusterDefault: string | null,
  replicationFactor: number,
): number {
  const chosen = topicSettings.get('min.insync.replicas') ?? clusterDefault;
  return Math.min(defaultMinInsync(chosen, replicationFactor), replicationFactor);
}
