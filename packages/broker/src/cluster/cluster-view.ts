import type { Condition, Endpoint } from '@lograft/host';
import type { Image } from '@lograft/metadata';

/** The cluster as this node's copy of the Raft log shows it. */
export interface ClusterView {
  readonly image: Image;
  readonly quorum: {
    readonly clusterId: string | undefined;
    readonly term: number;
    readonly appliedIndex: number;
    readonly leader: { readonly nodeId: number; readonly endpoint: Endpoint } | undefined;
    readonly voters: readonly { readonly nodeId: number; readonly endpoint: Endpoint }[];
  };
  /** Notified after any of the above has changed, and closed when the node stops. */
  readonly changed: Condition;
}
