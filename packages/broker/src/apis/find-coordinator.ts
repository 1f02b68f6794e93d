import { OFFSETS_TOPIC, partitionFor, TRANSACTIONS_TOPIC } from '@lograft/coordinator';
import { errorFields, FindCoordinator, type Refusal, refusal } from '@lograft/protocol';
import { screenFindCoordinator } from '../access/screens/groups.ts';
import type { BrokerContext } from '../context.ts';
import { InternalTopic } from '../internal-topic.ts';
import { addressOf, type BrokerAddress } from '../locate.ts';
import { defineHandler, type Handler } from '../server/handler.ts';
import type { Creating } from '../topic-creation.ts';

type Context = Creating & Pick<BrokerContext, 'groups' | 'transactions'>;

const GROUP_KEY = 0;
const TRANSACTION_KEY = 1;
const SHARE_KEY = 2;
const FIRST_BATCHED_VERSION = 4;
const FIRST_SHARE_VERSION = 6;

const unavailable = (message: string): Refusal => refusal('COORDINATOR_NOT_AVAILABLE', message);

/** FindCoordinator names the leader of a key's partition of an internal topic, which the first one creates. */
export function findCoordinator(context: Context): Handler {
  const { image } = context.cluster;
  // Forgetting an outcome whose markers are half written would tear a transaction.
  const cleanOnly = { 'unclean.leader.election.enable': 'false' };
  const topics = new Map([
    [GROUP_KEY, new InternalTopic(context, OFFSETS_TOPIC, context.groups.settings.offsets)],
    [
      TRANSACTION_KEY,
      new InternalTopic(context, TRANSACTIONS_TOPIC, context.transactions.settings, cleanOnly),
    ],
  ]);
  return defineHandler(FindCoordinator, screenFindCoordinator, async (request, call) => {
    const { caller, version } = call;
    const topic = topics.get(request.keyType);
    const obstacle =
      topic === undefined ? refuseKeyType(request.keyType, version) : await topic.ensure(caller);
    const partitions = (topic && image.topicNamed(topic.name)?.partitions) ?? [];
    const find = (key: string): Omit<BrokerAddress, 'rack'> & ReturnType<typeof errorFields> => {
      const leader = partitions[partitionFor(key, partitions.length)]?.leader ?? -1;
      const address =
        !obstacle && image.isLive(leader) ? addressOf(image, leader, caller.listenerName) : undefined;
      if (address !== undefined) return { ...address, ...errorFields({ ok: true }) };
      const failure = obstacle ?? unavailable(`The key's partition of ${topic?.name} has no leader.`);
      return { nodeId: -1, host: '', port: -1, ...errorFields(failure) };
    };
    if (version < FIRST_BATCHED_VERSION) return find(request.key);
    return { coordinators: request.coordinatorKeys.map((key) => ({ key, ...find(key) })) };
  });
}

function refuseKeyType(keyType: number, version: number): Refusal {
  return keyType === SHARE_KEY && version >= FIRST_SHARE_VERSION
    ? unavailable('Lograft has no share groups.')
    : refusal('INVALID_REQUEST', `There is no coordinator of type ${keyType}.`);
}
