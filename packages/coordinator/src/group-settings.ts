export interface GroupSettings {
  /** For each broker. */
  readonly maxGroups: number;
  readonly dropsDisconnectedMembers: boolean;
  readonly classic: {
    readonly initialRebalanceDelayMs: number;
    readonly minSessionTimeoutMs: number;
    readonly maxSessionTimeoutMs: number;
    readonly maxSize: number;
  };
  readonly consumer: {
    readonly sessionTimeoutMs: number;
    readonly heartbeatIntervalMs: number;
    /** The least time between two computations of a group's assignment. */
    readonly assignmentIntervalMs: number;
    readonly maxSize: number;
    /** The first is the default. */
    readonly assignors: readonly string[];
    readonly migrationPolicy: 'bidirectional' | 'upgrade' | 'downgrade' | 'disabled';
  };
  readonly offsets: {
    readonly topicPartitions: number;
    /** Undefined leaves it to the size of the cluster. */
    readonly topicReplicationFactor: number | undefined;
    readonly topicSegmentBytes: number;
    readonly commitTimeoutMs: number;
    readonly metadataMaxBytes: number;
    readonly retentionMs: number;
    readonly retentionCheckIntervalMs: number;
  };
}
