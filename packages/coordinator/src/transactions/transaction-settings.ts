export interface TransactionSettings {
  /** For each broker. */
  readonly maxIds: number;
  readonly maxTimeoutMs: number;
  readonly timeoutCheckIntervalMs: number;
  readonly idExpirationMs: number;
  readonly idExpirationCheckIntervalMs: number;
  /** Whether a write under the older protocol is checked with the coordinator. */
  readonly verifiesPartitions: boolean;
  readonly topicPartitions: number;
  /** Undefined leaves each of these two to the size of the cluster. */
  readonly topicReplicationFactor: number | undefined;
  readonly topicMinInsyncReplicas: number | undefined;
  readonly topicSegmentBytes: number;
}
