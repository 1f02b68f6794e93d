import { OFFSETS_TOPIC, partitionFor } from '@lograft/coordinator';
import { type Caller, errorFields, FindCoordinator, type Refusal, refusal } from '@lograft/protocol';
import type { BrokerContext } from '../context.ts';
import { addressOf, type BrokerAddress } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';
import { createTopics, type Creating, naturalReplicationFactor } from '../topic-creation.ts';

type Context = Creating & Pick<BrokerContext, 'groups'>;

const GROUP_KEY = 0;
const TRANSACTION_KEY = 1;
const SHARE_KEY = 2;
const FIRST_BATCHED_VERSION = 4;
const FIRST_SHARE_VERSION = 6;
/** Long enough for a healthy controller. After it the client gets a retriable error, as it would from Kafka. */
const CREATE_WAIT_MS = 2000;
const WARNING_INTERVAL_MS = 60_000;

const unavailable = (message: string): Refusal => refusal('COORDINATOR_NOT_AVAILABLE', message);

/** FindCoordinator names the leader of a group's partition of the offsets topic, which the first one creates. */
export function findCoordinator(context: Context): Handler {
  const { image } = context.cluster;
  const offsetsTopic = new OffsetsTopic(context);
  return defineHandler(
    FindCoordinator,
    { operation: 'Describe', resource: 'Group' },
    async (request, call) => {
      const { caller, version } = call;
      const obstacle = checkKeyType(request.keyType, version) ?? (await offsetsTopic.ensure(caller));
      const partitions = image.topicNamed(OFFSETS_TOPIC)?.partitions ?? [];
      const find = (key: string): Omit<BrokerAddress, 'rack'> & ReturnType<typeof errorFields> => {
        const leader = partitions[partitionFor(key, partitions.length)]?.leader ?? -1;
        const address =
          !obstacle && image.isLive(leader) ? addressOf(image, leader, caller.listenerName) : undefined;
        if (address !== undefined) return { ...address, ...errorFields({ ok: true }) };
        const failure = obstacle ?? unavailable(`The group's partition of ${OFFSETS_TOPIC} has no leader.`);
        return { nodeId: -1, host: '', port: -1, ...errorFields(failure) };
      };
      if (version < FIRST_BATCHED_VERSION) return find(request.key);
      return { coordinators: request.coordinatorKeys.map((key) => ({ key, ...find(key) })) };
    },
  );
}

function checkKeyType(keyType: number, version: number): Refusal | undefined {
  if (keyType === GROUP_KEY) return undefined;
  if (keyType === TRANSACTION_KEY) return unavailable('Lograft has no transactions.');
  if (keyType === SHARE_KEY && version >= FIRST_SHARE_VERSION)
    return unavailable('Lograft has no share groups.');
  return refusal('INVALID_REQUEST', `There is no coordinator of type ${keyType}.`);
}

class OffsetsTopic {
  /** Shared by the requests that come meanwhile. */
  private creating: Promise<Refusal | undefined> | undefined;
  private lastWarningMs = -Infinity;

  constructor(private readonly context: Context) {}

  private get exists(): boolean {
    return this.context.cluster.image.topicNamed(OFFSETS_TOPIC) !== undefined;
  }

  ensure(caller: Caller): Promise<Refusal | undefined> | undefined {
    if (this.exists) return undefined;
    return (this.creating ??= this.create(caller).finally(() => (this.creating = undefined)));
  }

  private async create(caller: Caller): Promise<Refusal | undefined> {
    const { host, config, cluster, groups } = this.context;
    const { topicPartitions, topicReplicationFactor, topicSegmentBytes } = groups.settings.offsets;
    const wanted = {
      name: OFFSETS_TOPIC,
      numPartitions: topicPartitions,
      replicationFactor: topicReplicationFactor ?? naturalReplicationFactor(cluster.image, config),
      assignments: [],
      configs: [
        { name: 'cleanup.policy', value: 'compact' },
        { name: 'segment.bytes', value: String(topicSegmentBytes) },
      ],
    };
    const options = { caller, timeoutMs: CREATE_WAIT_MS, validateOnly: false, isInternal: true };
    const [outcome] = await createTopics(this.context, [wanted], options);
    if (this.exists || outcome?.ok !== false) return undefined;
    const message = `${OFFSETS_TOPIC} could not be created: ${outcome.message}`;
    if (host.clock.monotonicMs() - this.lastWarningMs >= WARNING_INTERVAL_MS) {
      this.lastWarningMs = host.clock.monotonicMs();
      host.logger.warn({ topic: OFFSETS_TOPIC }, message);
    }
    return unavailable(message);
  }
}
