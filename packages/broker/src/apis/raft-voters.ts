import { ChangeVoter, SyncMetadata } from '@lograft/metadata';
import {
  AddRaftVoter,
  errorFields,
  type Refusal,
  refusal,
  RemoveRaftVoter,
  type RequestOf,
  ZERO_UUID,
} from '@lograft/protocol';
import { caughtUp } from '../access/screen.ts';
import { screenAddRaftVoter, screenRemoveRaftVoter } from '../access/screens/cluster.ts';
import type { BrokerContext } from '../context.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

type Context = Pick<BrokerContext, 'cluster' | 'controller'>;
type Manner = Pick<RequestOf<typeof ChangeVoter>, 'origin' | 'isRemoval' | 'ports'>;

/** The most for each of the two calls to the controller. */
const WAIT_MS = 10_000;

/** AddRaftVoter gives a vote to a controller that follows the log, at the address at which it is reached already. */
export function addRaftVoter(context: Context): Handler {
  return defineHandler(AddRaftVoter, caughtUp(context, screenAddRaftVoter), async (request, { caller }) => {
    const ports = [...new Set(request.listeners.map(({ port }) => port))];
    const waitMs = request.timeoutMs > 0 ? Math.min(request.timeoutMs, WAIT_MS) : WAIT_MS;
    return errorFields(await change(context, request, { origin: caller, isRemoval: false, ports }, waitMs));
  });
}

/** RemoveRaftVoter takes a vote away. A node that is running goes on as an observer. */
export function removeRaftVoter(context: Context): Handler {
  return defineHandler(
    RemoveRaftVoter,
    caughtUp(context, screenRemoveRaftVoter),
    async (request, { caller }) =>
      errorFields(await change(context, request, { origin: caller, isRemoval: true, ports: [] }, WAIT_MS)),
  );
}

async function change(
  { cluster: { quorum }, controller }: Context,
  { clusterId, voterId: nodeId, voterDirectoryId: directoryId }: RequestOf<typeof RemoveRaftVoter>,
  manner: Manner,
  waitMs: number,
): Promise<Refusal | { readonly ok: true }> {
  if (clusterId !== null && clusterId !== quorum.clusterId)
    return refusal('INCONSISTENT_CLUSTER_ID', `The id of this cluster is ${quorum.clusterId}.`);
  if (nodeId < 0 || directoryId === ZERO_UUID)
    return refusal('INVALID_REQUEST', 'A voter needs a node id and a directory id.');
  if (!manner.isRemoval && manner.ports.length === 0)
    return refusal('INVALID_REQUEST', 'A voter needs a controller listener.');
  const synced = await controller.ask(SyncMetadata, {}, waitMs);
  if (!synced.ok) return synced;
  const seenIndex = synced.reply.metadataIndex;
  return controller.call(ChangeVoter, { ...manner, nodeId, directoryId, seenIndex }, waitMs);
}
