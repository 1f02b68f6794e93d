import {
  boolean,
  double,
  honoured,
  int,
  listOf,
  long,
  MAX_INT,
  oneOf,
  short,
  string,
} from '@lograft/metadata/settings';
import {
  addressLimits,
  endpointList,
  listenerList,
  listenerName,
  protocolMap,
  SECURITY_PROTOCOLS,
  voterList,
} from './addresses.ts';
import { perListener } from './per-listener.ts';

const MIB = 1024 * 1024;

export const identity = {
  nodeId: honoured('node.id', int(0), null, "This node's id, unique in its cluster. Required."),
  brokerId: honoured('broker.id', int(-1), '-1', 'The older name of node.id.'),
  roles: honoured(
    'process.roles',
    listOf(oneOf('broker', 'controller', 'bookie')),
    'broker,controller',
    'A broker holds partitions and serves clients; a controller votes in the quorum; a bookie stores ledgers.',
  ),
  rack: honoured('broker.rack', string, null, "A partition's replicas are spread over racks."),
  logDirs: honoured(
    'log.dirs',
    listOf(string),
    null,
    'The one data directory. A relative path starts from the working directory.',
  ),
  logDir: honoured(
    'log.dir',
    listOf(string),
    '/tmp/kafka-logs',
    'The data directory, when log.dirs is unset.',
  ),
};

export const network = {
  listeners: honoured(
    'listeners',
    listenerList,
    null,
    'Where to listen. An empty host is every interface, and localhost is loopback in both address families. ' +
      'When unset: PLAINTEXT://localhost:9092 on a broker, CONTROLLER://localhost:9093 on a controller, ' +
      'and PLAINTEXT://localhost:3181 on a node that is only a bookie.',
  ),
  advertisedListeners: honoured(
    'advertised.listeners',
    listenerList,
    null,
    "The addresses that others are told to dial, where they differ from listeners. An empty host is this machine's name. A founding voter's controller listener is dialled at its entry in controller.quorum.voters, and a later voter's where it was when it got its vote.",
  ),
  controllerListenerNames: honoured(
    'controller.listener.names',
    listOf(listenerName),
    'CONTROLLER',
    'The listeners that belong to controllers. The quorum uses the first.',
  ),
  peerListenerName: honoured(
    'inter.broker.listener.name',
    listenerName,
    null,
    "The listener on which other nodes reach this broker or bookie. When unset: the node's controller listener, else its first. " +
      'A controller dials brokers too, and by this it knows how.',
  ),
  peerProtocol: honoured(
    'security.inter.broker.protocol',
    oneOf(...SECURITY_PROTOCOLS),
    null,
    'In place of inter.broker.listener.name, for a listener that is named after its protocol.',
  ),
  protocolMap: honoured(
    'listener.security.protocol.map',
    { ...protocolMap, name: 'string' },
    '',
    'The protocol of each listener that is not named after one. ' +
      'A controller listener is PLAINTEXT without an entry, unless another listener is secured.',
  ),
};

export const quorum = {
  voters: honoured(
    'controller.quorum.voters',
    voterList,
    '',
    'The controllers that found the cluster, with the addresses of their controller listeners. The same on each of them. ' +
      'Afterwards it only says where to look: the voters are changed by command.',
  ),
  bootstrapServers: honoured(
    'controller.quorum.bootstrap.servers',
    endpointList,
    '',
    'Where a node finds its cluster. A controller that joins this way has no vote until it is given one. ' +
      'A controller whose only entry is itself founds a one-node cluster.',
  ),
  electionTimeoutMs: honoured(
    'controller.quorum.election.timeout.ms',
    int(1),
    '750',
    'A voter that hears no leader campaigns after a random time between this and twice this.',
  ),
  snapshotIntervalBytes: honoured(
    'metadata.log.max.record.bytes.between.snapshots',
    long(1),
    String(20 * MIB),
    'How much the metadata log grows before a snapshot replaces it.',
  ),
  brokerSessionTimeoutMs: honoured(
    'broker.session.timeout.ms',
    int(1),
    '3000',
    "The controller fences a broker that is silent for this long. Kafka's default is 9000.",
  ),
  brokerHeartbeatIntervalMs: honoured(
    'broker.heartbeat.interval.ms',
    int(1),
    '500',
    "The time between a broker's heartbeats. Kafka's default is 2000.",
  ),
  initialRegistrationTimeoutMs: honoured(
    'initial.broker.registration.timeout.ms',
    int(1),
    '60000',
    'How long a starting broker tries to register before it gives up.',
  ),
  autoLeaderRebalance: honoured(
    'auto.leader.rebalance.enable',
    boolean,
    'true',
    "Whether the controller gives a partition's lead back to its first replica once that is in sync again.",
  ),
  leaderRebalanceIntervalSeconds: honoured(
    'leader.imbalance.check.interval.seconds',
    long(1),
    '300',
    'How often the controller looks for leads to give back.',
  ),
  controlledShutdown: honoured(
    'controlled.shutdown.enable',
    boolean,
    'true',
    'Whether a node that is told to stop first hands over what it leads.',
  ),
};

export const topics = {
  autoCreateTopics: honoured(
    'auto.create.topics.enable',
    boolean,
    'true',
    'Creates an unknown topic when a client asks about it and allows that.',
  ),
  deleteTopics: honoured('delete.topic.enable', boolean, 'true', 'Whether topics may be deleted.'),
  numPartitions: honoured(
    'num.partitions',
    int(1),
    '1',
    'The partitions of a topic that is created without a count.',
  ),
  defaultReplicationFactor: honoured(
    'default.replication.factor',
    { ...short(1), name: 'int' },
    null,
    "The replicas of a topic that is created without a factor. When unset: 3, or the cluster's size if that is smaller.",
  ),
  maxPartitionsPerRequest: honoured(
    'max.partitions.per.request',
    int(1),
    '10000',
    'The most partitions that one request may create.',
  ),
  maxPartitionsPerCluster: honoured(
    'max.partitions.per.cluster',
    int(1),
    '100000',
    'The most partitions that the cluster may hold.',
  ),
  maxPartitionsPerPage: honoured(
    'max.request.partition.size.limit',
    int(1),
    '2000',
    'The most partitions in one reply to DescribeTopicPartitions.',
  ),
  producerIdExpirationMs: honoured(
    'producer.id.expiration.ms',
    int(1),
    '86400000',
    'How long a partition remembers an idle idempotent producer.',
  ),
};

export const replication = {
  lagTimeMaxMs: honoured(
    'replica.lag.time.max.ms',
    long(1),
    '30000',
    'A follower that has not caught up for this long leaves the ISR.',
  ),
  fetchWaitMaxMs: honoured(
    'replica.fetch.wait.max.ms',
    int(0),
    '500',
    "How long a follower's fetch waits at the leader for new records.",
  ),
  fetchMaxBytes: honoured(
    'replica.fetch.max.bytes',
    int(0),
    String(MIB),
    'What a follower fetches of one partition at a time. A larger first batch still comes whole.',
  ),
  fetchResponseMaxBytes: honoured(
    'replica.fetch.response.max.bytes',
    int(0),
    String(10 * MIB),
    'What a follower fetches of all partitions at a time. A larger first batch still comes whole.',
  ),
  fetchBackoffMs: honoured(
    'replica.fetch.backoff.ms',
    int(0),
    '1000',
    'The longest pause after a fetch fails.',
  ),
  socketTimeoutMs: honoured(
    'replica.socket.timeout.ms',
    int(1),
    '30000',
    "How long a follower waits for the leader's reply before it dials again.",
  ),
  highWatermarkCheckpointIntervalMs: honoured(
    'replica.high.watermark.checkpoint.interval.ms',
    long(1),
    '5000',
    'How often high watermarks are saved to disk.',
  ),
};

export const cleanup = {
  retentionCheckIntervalMs: honoured(
    'log.retention.check.interval.ms',
    long(1),
    '300000',
    'How often a broker looks for segments that have expired.',
  ),
  cleanerBackoffMs: honoured(
    'log.cleaner.backoff.ms',
    long(0),
    '15000',
    'How often the cleaner looks for logs to compact.',
  ),
  cleanerDedupeBufferBytes: honoured(
    'log.cleaner.dedupe.buffer.size',
    long(1024, 2 ** 31 - 1),
    String(64 * MIB),
    "The most memory that compaction takes, at 25 bytes a key. A log with more keys takes several rounds. Kafka's default is 128 MiB.",
  ),
  cleanerMaxBytesPerSecond: honoured(
    'log.cleaner.io.max.bytes.per.second',
    double(1),
    '1.7976931348623157E308',
    'The most that compaction reads and writes in a second.',
  ),
};

export const limits = {
  maxRequestBytes: honoured(
    'socket.request.max.bytes',
    int(1),
    String(100 * MIB),
    'The largest request. A longer one closes its connection.',
  ),
  maxRequestElements: honoured(
    'socket.request.max.elements',
    int(1),
    '1000000',
    'The most array elements in one request. More closes its connection.',
  ),
  partialFrameTimeoutMs: honoured(
    'socket.request.read.timeout.ms',
    int(1),
    '30000',
    'A connection that leaves a request half sent for this long is closed.',
  ),
  maxQueuedRequestBytes: honoured(
    'queued.max.request.bytes',
    long(-1),
    String(256 * MIB),
    "With this many of clients' bytes unprocessed, the node pauses reading. 0 or -1, Kafka's default, sets no limit.",
  ),
  maxQueuedResponseBytes: honoured(
    'queued.max.response.bytes',
    long(1),
    String(16 * MIB),
    'With this many bytes of replies unread by a client, its requests pause.',
  ),
  connectionsMaxIdleMs: honoured(
    'connections.max.idle.ms',
    long(-1),
    '600000',
    'A connection that is idle for this long is closed. With 0 or -1, none is.',
  ),
  maxConnections: perListener(
    honoured(
      'max.connections',
      int(0),
      MAX_INT,
      "The most client connections at a time. A listener's own limit holds beside the node's. Other nodes' connections count towards no limit.",
    ),
  ),
  maxConnectionsPerAddress: honoured(
    'max.connections.per.ip',
    int(0),
    MAX_INT,
    'The most client connections from one address.',
  ),
  maxConnectionsOfAddress: honoured(
    'max.connections.per.ip.overrides',
    { ...addressLimits, name: 'string' },
    '',
    'Addresses with another limit, as in 10.0.0.5:200. Unlike Kafka, Lograft looks up no host names for this.',
  ),
  fetchMaxBytes: honoured(
    'fetch.max.bytes',
    int(1024),
    String(16 * MIB),
    'The most that one fetch returns, whatever it asks for. A larger first batch still comes whole. A reply is held in memory until it is sent.',
  ),
  maxOpenFiles: honoured(
    'log.max.open.files',
    int(8),
    '256',
    'How many segment files are kept open, however many partitions there are. `lograft server` raises the default to two thirds of what its limit on open files leaves over 1,024.',
  ),
  tailCacheBytes: honoured(
    'log.tail.cache.bytes',
    long(0),
    String(32 * MIB),
    'Memory for the newest batches of all partitions, from which followers and caught-up consumers read. Up to as much again is read ahead for those that are behind.',
  ),
  diskReserveBytes: honoured(
    'log.disk.reserve.bytes',
    long(0),
    String(64 * MIB),
    'A broker refuses producers from when its disk has less than this free, until it has a quarter more. ' +
      "The room is for consumers' offsets, compaction and the cluster's metadata. 0 turns this off.",
  ),
  maxUnsyncedBytes: honoured(
    'log.max.unsynced.bytes',
    long(MIB),
    null,
    'With this many bytes written but not synced, producers are slowed. ' +
      "When unset: a 24th of the machine's memory, and at least 64 MiB.",
  ),
};
