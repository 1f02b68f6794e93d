import { type Image, ReassignPartitions, SyncMetadata } from '@lograft/metadata';
import {
  AlterPartitionReassignments,
  errorFields,
  type Refusal,
  refusal,
  type RequestOf,
} from '@lograft/protocol';
import { caughtUp } from '../../access/screen.ts';
import { screenAlterReassignments } from '../../access/screens/reassignments.ts';
import { adminTimeoutMs } from '../../admin-timeout.ts';
import { outcomeAt } from '../../cluster/controller-channel.ts';
import type { BrokerContext } from '../../context.ts';
import { limitPartitions, UNKNOWN_TOPIC } from '../../locate.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';

type Context = Pick<BrokerContext, 'host' | 'config' | 'cluster' | 'controller'>;
type Wanted = RequestOf<typeof AlterPartitionReassignments>['topics'][number]['partitions'][number];
type Done = { readonly ok: true };
type Move = RequestOf<typeof ReassignPartitions>['moves'][number] & Done;

const NO_PARTITION = refusal('UNKNOWN_TOPIC_OR_PARTITION', 'The topic has no such partition.');
const NOT_MOVING = refusal('NO_REASSIGNMENT_IN_PROGRESS', 'The partition is not being reassigned.');

/** AlterPartitionReassignments starts, redirects or cancels moves. It answers once that is committed, and waits for no copy. */
export function alterPartitionReassignments(context: Context): Handler {
  const { host, cluster, controller } = context;
  return defineHandler(
    AlterPartitionReassignments,
    caughtUp({ controller }, screenAlterReassignments),
    async ({ topics, allowReplicationFactorChange, timeoutMs }, { caller }) => {
      limitPartitions(
        context,
        topics.map(({ partitions }) => partitions),
      );
      const deadlineMs = host.clock.monotonicMs() + adminTimeoutMs(timeoutMs);
      const synced = await controller.call(SyncMetadata, {}, adminTimeoutMs(timeoutMs));
      const outcomes = new Map<Wanted, Done | Refusal>();

      // A round is repeated only for partitions that changed meanwhile, and the deadline ends them all.
      let pending = topics.flatMap(({ name, partitions }) => partitions.map((wanted) => ({ name, wanted })));
      while (synced.ok && pending.length > 0) {
        const planned = pending.flatMap(({ name, wanted }) => {
          const move = plan(cluster.image, name, wanted);
          outcomes.set(wanted, move);
          return move.ok ? { name, wanted, move } : [];
        });
        if (planned.length === 0) break;
        const moves = planned.map(({ move }) => move);
        const decided = await controller.call(
          ReassignPartitions,
          { origin: caller, allowsFactorChange: allowReplicationFactorChange, moves },
          deadlineMs - host.clock.monotonicMs(),
        );
        pending = planned.filter(({ wanted }, position) => {
          const outcome = outcomeAt(decided, position);
          outcomes.set(wanted, outcome);
          return outcome.ok && outcome.isStale;
        });
      }

      const responses = topics.map(({ name, partitions }) => ({
        name,
        partitions: partitions.map((wanted) => ({
          partitionIndex: wanted.partitionIndex,
          ...errorFields(outcomes.get(wanted) ?? synced),
        })),
      }));
      return { ...errorFields(synced), allowReplicationFactorChange, responses };
    },
  );
}

function plan(image: Image, name: string, { partitionIndex, replicas: wanted }: Wanted): Move | Refusal {
  const topic = image.topicNamed(name);
  const state = topic?.partitions[partitionIndex];
  if (state === undefined) return topic === undefined ? UNKNOWN_TOPIC : NO_PARTITION;
  const { topicId, index, partitionEpoch, reassignment } = state;
  const replicas = wanted ?? reassignment?.original;
  if (replicas === undefined) return NOT_MOVING;
  return { ok: true, topicId, index, partitionEpoch, replicas, isCancel: wanted === null };
}
