import type { TopicPartition } from '../cluster/topic.ts';

export interface NewPartitionReassignment extends TopicPartition {
  /** The brokers that are to hold it, preferred leader first. Null cancels the move that is under way. */
  readonly replicas: readonly number[] | null;
}

export interface ReassignmentOptions {
  /** With false, a move to another number of replicas is refused. Brokers before Kafka 4.1 cannot do that. */
  readonly allowReplicationFactorChange?: boolean | undefined;
}

/** A move that is under way. Its target is `replicas` without `removingReplicas`. */
export interface PartitionReassignment extends TopicPartition {
  readonly replicas: readonly number[];
  readonly addingReplicas: readonly number[];
  readonly removingReplicas: readonly number[];
}
