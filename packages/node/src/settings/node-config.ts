import { resolve } from 'node:path';
import type { GroupSettings, TransactionSettings } from '@lograft/coordinator';
import type { Endpoint } from '@lograft/host';
import { memoryBytes } from '@lograft/host/node';
import type { BookieConfig } from '@lograft/ledger';
import { type AuthorizerConfig, faultInDefaultQuorums, type Release, THIS_RELEASE } from '@lograft/metadata';
import { minInsyncReplicas, type Setting, type Settings } from '@lograft/metadata/settings';
import type { Account } from '@lograft/protocol';
import type { Voter } from './addresses.ts';
import { resolveAuthorization } from './authorization.ts';
import { bookie, resolveBookieConfig } from './bookie.ts';
import { type Dialling, resolveDialling } from './dialling.ts';
import { GivenSettings, nodeSettings, type SettingEntry } from './given-settings.ts';
import { groups, resolveGroupSettings } from './groups.ts';
import { resolveNodeLogins } from './sasl.ts';
import { resolveTransactionSettings } from './transactions.ts';
import { cleanup, identity, limits, network, quorum, replication, topics } from './honoured.ts';
import { type HttpConfig, resolveHttp } from './http.ts';
import { ledgers } from './ledgers.ts';
import { type ListenerConfig, resolveListeners, resolvePeerListener, type Roles } from './listeners.ts';
import { resolveVoters } from './voters.ts';

/** What a node's settings come to. `honoured.ts` says what each means. "No limit" is the largest safe integer. */
export interface NodeConfig extends Roles {
  readonly nodeId: number;
  readonly rack: string | null;
  /** As given, with forward slashes. */
  readonly directory: string;
  /** As clients are told it. */
  readonly absoluteDirectory: string;

  readonly listeners: ListenerConfig[];
  readonly peerListenerName: string;
  readonly dialling: Dialling;
  readonly nodeLogins: readonly Account[];
  readonly bootstrapUser: Account | undefined;
  /** Empty only on a node that finds the controllers through `bootstrapServers`. */
  readonly voters: Voter[];
  readonly bootstrapServers: Endpoint[];

  /** No setting: only a test pretends to be another. */
  readonly release: Release;
  readonly electionTimeoutMs: number;
  readonly snapshotIntervalBytes: number;
  readonly brokerSessionTimeoutMs: number;
  readonly brokerHeartbeatIntervalMs: number;
  readonly initialRegistrationTimeoutMs: number;
  readonly controlledShutdown: boolean;
  readonly leaderRebalanceIntervalMs: number | undefined;

  readonly autoCreateTopics: boolean;
  readonly deleteTopics: boolean;
  readonly numPartitions: number;
  readonly defaultReplicationFactor: number | undefined;
  readonly minInsyncReplicas: number | undefined;
  readonly maxPartitionsPerRequest: number;
  readonly maxPartitionsPerCluster: number;
  readonly maxPartitionsPerPage: number;
  readonly producerIdExpirationMs: number;

  readonly replicaLagTimeMaxMs: number;
  readonly replicaFetchWaitMaxMs: number;
  readonly replicaFetchMaxBytes: number;
  readonly replicaFetchResponseMaxBytes: number;
  readonly replicaFetchBackoffMs: number;
  readonly replicaSocketTimeoutMs: number;
  readonly highWatermarkCheckpointIntervalMs: number;

  readonly retentionCheckIntervalMs: number;
  readonly cleanerBackoffMs: number;
  readonly cleanerDedupeBufferBytes: number;
  readonly cleanerMaxBytesPerSecond: number;

  readonly maxRequestBytes: number;
  readonly maxQueuedRequestBytes: number;
  readonly maxRequestElements: number;
  readonly maxQueuedResponseBytes: number;
  readonly partialFrameTimeoutMs: number;
  readonly connectionsMaxIdleMs: number;
  readonly maxConnections: number;
  readonly maxConnectionsPerAddress: number;
  readonly maxConnectionsOfAddress: ReadonlyMap<string, number>;
  readonly fetchMaxBytes: number;
  readonly maxOpenFiles: number;
  readonly tailCacheBytes: number;
  readonly diskReserveBytes: number;
  readonly maxUnsyncedBytes: number;

  readonly ledgerRequestTimeoutMs: number;
  readonly ledgerSpeculativeReadMs: number;
  readonly ledgerSnapshotIntervalBytes: number;
  readonly bookieAuditIntervalMs: number;
  readonly bookieRepairBytesPerSecond: number;
  readonly bookieRepairGraceMs: number;

  readonly bookie: BookieConfig;
  readonly groups: GroupSettings;
  readonly transactions: TransactionSettings;
  readonly authorization: AuthorizerConfig;
  readonly http: HttpConfig | undefined;

  readonly settings: Settings;
  /** The given settings that nothing reads, for one notice at start. */
  readonly withoutEffect: string[];
}

/** Throws an `OperatorError` that names the first fault and where it was written. */
export function parseNodeConfig(entries: readonly SettingEntry[]): NodeConfig {
  const given = new GivenSettings(entries);
  checkBelow(given, quorum.brokerHeartbeatIntervalMs, quorum.brokerSessionTimeoutMs);
  checkBelow(given, replication.fetchWaitMaxMs, replication.lagTimeMaxMs, { orEqual: true });
  checkBelow(given, replication.fetchWaitMaxMs, replication.socketTimeoutMs, { orEqual: true });
  checkBelow(given, groups.minSessionTimeoutMs, groups.maxSessionTimeoutMs, { orEqual: true });
  checkBelow(given, groups.consumerHeartbeatIntervalMs, groups.consumerSessionTimeoutMs);
  const disorder = faultInDefaultQuorums(given.settings);
  if (disorder !== undefined)
    throw given.contradiction(
      nodeSettings.filter(({ name }) => disorder.includes(name)),
      disorder,
    );
  const place = placeInCluster(given);
  const authorization = resolveAuthorization(given);
  return {
    ...place,
    ...resolveNodeLogins(given, place.dialling),
    rack: given.optional(identity.rack) || null,
    directory: resolveDirectory(given),
    absoluteDirectory: resolve(resolveDirectory(given)),

    release: THIS_RELEASE,
    electionTimeoutMs: given.value(quorum.electionTimeoutMs),
    snapshotIntervalBytes: given.value(quorum.snapshotIntervalBytes),
    brokerSessionTimeoutMs: given.value(quorum.brokerSessionTimeoutMs),
    brokerHeartbeatIntervalMs: given.value(quorum.brokerHeartbeatIntervalMs),
    initialRegistrationTimeoutMs: given.value(quorum.initialRegistrationTimeoutMs),
    controlledShutdown: given.value(quorum.controlledShutdown),
    leaderRebalanceIntervalMs: given.value(quorum.autoLeaderRebalance)
      ? given.value(quorum.leaderRebalanceIntervalSeconds) * 1000
      : undefined,

    autoCreateTopics: given.value(topics.autoCreateTopics),
    deleteTopics: given.value(topics.deleteTopics),
    numPartitions: given.value(topics.numPartitions),
    defaultReplicationFactor: given.optional(topics.defaultReplicationFactor),
    minInsyncReplicas: given.optional(minInsyncReplicas),
    maxPartitionsPerRequest: given.value(topics.maxPartitionsPerRequest),
    maxPartitionsPerCluster: given.value(topics.maxPartitionsPerCluster),
    maxPartitionsPerPage: given.value(topics.maxPartitionsPerPage),
    producerIdExpirationMs: given.value(topics.producerIdExpirationMs),

    replicaLagTimeMaxMs: given.value(replication.lagTimeMaxMs),
    replicaFetchWaitMaxMs: given.value(replication.fetchWaitMaxMs),
    replicaFetchMaxBytes: given.value(replication.fetchMaxBytes),
    replicaFetchResponseMaxBytes: given.value(replication.fetchResponseMaxBytes),
    replicaFetchBackoffMs: given.value(replication.fetchBackoffMs),
    replicaSocketTimeoutMs: given.value(replication.socketTimeoutMs),
    highWatermarkCheckpointIntervalMs: given.value(replication.highWatermarkCheckpointIntervalMs),

    retentionCheckIntervalMs: given.value(cleanup.retentionCheckIntervalMs),
    cleanerBackoffMs: given.value(cleanup.cleanerBackoffMs),
    cleanerDedupeBufferBytes: given.value(cleanup.cleanerDedupeBufferBytes),
    cleanerMaxBytesPerSecond: given.value(cleanup.cleanerMaxBytesPerSecond),

    maxRequestBytes: given.value(limits.maxRequestBytes),
    maxQueuedRequestBytes: positiveOrUnlimited(given.value(limits.maxQueuedRequestBytes)),
    maxRequestElements: given.value(limits.maxRequestElements),
    maxQueuedResponseBytes: given.value(limits.maxQueuedResponseBytes),
    partialFrameTimeoutMs: given.value(limits.partialFrameTimeoutMs),
    connectionsMaxIdleMs: positiveOrUnlimited(given.value(limits.connectionsMaxIdleMs)),
    maxConnections: given.value(limits.maxConnections),
    ...resolveAddressLimits(given),
    fetchMaxBytes: given.value(limits.fetchMaxBytes),
    maxOpenFiles: given.value(limits.maxOpenFiles),
    tailCacheBytes: given.value(limits.tailCacheBytes),
    diskReserveBytes: given.value(limits.diskReserveBytes),
    maxUnsyncedBytes: given.optional(limits.maxUnsyncedBytes) ?? defaultMaxUnsyncedBytes(),

    ledgerRequestTimeoutMs: given.value(ledgers.requestTimeoutMs),
    ledgerSpeculativeReadMs: given.value(ledgers.speculativeReadMs),
    ledgerSnapshotIntervalBytes: given.value(ledgers.snapshotIntervalBytes),
    bookieAuditIntervalMs: given.value(bookie.auditIntervalMs),
    bookieRepairBytesPerSecond: given.value(bookie.repairBytesPerSecond),
    bookieRepairGraceMs: given.value(bookie.repairGraceMs),

    bookie: resolveBookieConfig(given, resolveNodeId(given), resolveDirectory(given)),
    groups: resolveGroupSettings(given),
    transactions: resolveTransactionSettings(given),
    authorization,
    http: resolveHttp(given, place.listeners, authorization.isOn),

    settings: given.settings,
    withoutEffect: given.withoutEffect,
  };
}

type Place = Pick<
  NodeConfig,
  'nodeId' | keyof Roles | 'listeners' | 'peerListenerName' | 'dialling' | 'voters' | 'bootstrapServers'
>;

function placeInCluster(given: GivenSettings): Place {
  const nodeId = resolveNodeId(given);
  const named = given.value(identity.roles);
  if (named.length === 0)
    throw given.contradiction(
      [identity.roles],
      'process.roles needs at least one of broker, controller and bookie.',
    );
  const roles = {
    isBroker: named.includes('broker'),
    isController: named.includes('controller'),
    isBookie: named.includes('bookie'),
  };
  const listeners = resolveListeners(given, roles);
  const [quorumName] = given.value(network.controllerListenerNames);
  const own = listeners.find(({ name }) => name === quorumName);
  const voters = resolveVoters(given, nodeId, own);
  const self = voters.find((voter) => voter.nodeId === nodeId);
  return {
    nodeId,
    ...roles,
    listeners: listeners.map((each) =>
      each === own && self ? { ...each, advertised: self.endpoint } : each,
    ),
    peerListenerName: resolvePeerListener(given, roles, listeners),
    dialling: resolveDialling(given, listeners),
    voters,
    // Those of a lone founder are only other names for itself.
    bootstrapServers:
      self && given.value(quorum.voters).length === 0 ? [] : given.value(quorum.bootstrapServers),
  };
}

function resolveNodeId(given: GivenSettings): number {
  const brokerId = given.value(identity.brokerId);
  const nodeId = given.optional(identity.nodeId) ?? brokerId;
  if (nodeId < 0)
    throw given.contradiction([], "The settings lack node.id, this node's number in its cluster.");
  if (brokerId >= 0 && brokerId !== nodeId) {
    throw given.contradiction([identity.brokerId], `broker.id is ${brokerId}, but node.id is ${nodeId}.`);
  }
  return nodeId;
}

function resolveDirectory(given: GivenSettings): string {
  const [directory, ...others] = given.optional(identity.logDirs) ?? given.value(identity.logDir);
  const from = [identity.logDirs, identity.logDir] as const;
  if (directory === undefined || others.length > 0)
    throw given.contradiction(from, 'log.dirs takes exactly one directory.');
  return given.path(from, directory);
}

function resolveAddressLimits(
  given: GivenSettings,
): Pick<NodeConfig, 'maxConnectionsPerAddress' | 'maxConnectionsOfAddress'> {
  const maxConnectionsPerAddress = given.value(limits.maxConnectionsPerAddress);
  const maxConnectionsOfAddress = new Map(given.value(limits.maxConnectionsOfAddress).flat());
  if (maxConnectionsPerAddress > 0 || maxConnectionsOfAddress.size > 0)
    return { maxConnectionsPerAddress, maxConnectionsOfAddress };
  throw given.contradiction(
    [limits.maxConnectionsPerAddress],
    'max.connections.per.ip is 0, so max.connections.per.ip.overrides must let some address in.',
  );
}

function checkBelow(
  given: GivenSettings,
  lesser: Setting<number, string>,
  greater: Setting<number, string>,
  { orEqual = false } = {},
): void {
  const [low, high] = [given.value(lesser), given.value(greater)];
  if (low < high || (orEqual && low === high)) return;
  const relation = orEqual ? 'not exceed' : 'be less than';
  throw given.contradiction(
    [lesser, greater],
    `${lesser.name} (${low}) must ${relation} ${greater.name} (${high}).`,
  );
}

function positiveOrUnlimited(limit: number): number {
  return limit > 0 ? limit : Number.MAX_SAFE_INTEGER;
}

function defaultMaxUnsyncedBytes(): number {
  return Math.max(64 * 1024 * 1024, Math.floor(memoryBytes() / 24));
}
