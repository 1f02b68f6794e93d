import type { MetadataRecord, Settings } from '@lograft/metadata';
import type { Refusal } from '@lograft/protocol';

/** Deciding changes nothing: the change happens when its records are replayed from the log. */
export type Decision<Reply = object> =
  | { readonly ok: true; readonly records: readonly MetadataRecord[]; readonly reply: Reply }
  | Refusal;

export function decided(records: readonly MetadataRecord[]): Decision {
  return { ok: true, records, reply: {} };
}

/** Of one run of a broker or of a bookie. */
export interface Fencing {
  readonly id: number;
  readonly epoch: number;
  readonly isFenced: boolean;
}

export interface ControllerConfig {
  readonly nodeId: number;
  /** This node's settings, which give the defaults for topics. */
  readonly settings: Settings;
  readonly voters: readonly { readonly nodeId: number }[];
  readonly minInsyncReplicas: number | undefined;
  readonly maxPartitionsPerCluster: number;
  readonly maxRequestBytes: number;
  readonly brokerSessionTimeoutMs: number;
  readonly bookieRepairGraceMs: number;
  /** Undefined if preferred leaders do not return by themselves. */
  readonly leaderRebalanceIntervalMs: number | undefined;
  /** Empty unless the nodes log in to each other by SASL. */
  readonly nodeLogins: readonly { readonly username: string }[];
}
