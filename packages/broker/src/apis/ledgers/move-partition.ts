import { ChangeOwner, SyncMetadata } from '@lograft/metadata';
import { errorFields, MovePartition } from '@lograft/protocol';
import { caughtUp } from '../../access/screen.ts';
import { screenMovePartition } from '../../access/screens/cluster.ts';
import { adminTimeoutMs } from '../../admin-timeout.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { type Context, findLedgerTopic } from './calls.ts';

/** MovePartition answers once the new owner is committed, which then recovers the open ledger and serves. */
export function movePartition({ host, cluster, controller }: Context): Handler {
  return defineHandler(
    MovePartition,
    caughtUp({ controller }, screenMovePartition),
    async (request, { caller }) => {
      const timeoutMs = adminTimeoutMs(request.timeoutMs);
      const deadlineMs = host.clock.monotonicMs() + timeoutMs;
      const synced = await controller.call(SyncMetadata, {}, timeoutMs);
      const found = synced.ok ? findLedgerTopic(cluster.image, request.topic) : synced;
      if (!found.ok) return errorFields(found);
      const change = {
        origin: caller,
        topicId: found.topic.id,
        index: request.partition,
        brokerId: request.brokerId,
      };
      return errorFields(await controller.call(ChangeOwner, change, deadlineMs - host.clock.monotonicMs()));
    },
  );
}
