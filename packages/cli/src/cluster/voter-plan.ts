/** What is left to do is worked out from the cluster alone, so a command that was interrupted can be run again. */
import type { ClusterHealth, QuorumMember } from '@lograft/client/node';
import { judgeVoterChange, type VoterCandidate } from '@lograft/metadata';

export interface Wish {
  readonly addId?: number;
  readonly removeId?: number;
}

export interface Step extends Pick<QuorumMember, 'nodeId' | 'directoryId' | 'host' | 'port'> {
  readonly action: 'add' | 'remove';
}

export type VoterPlan =
  | { readonly ok: true; readonly steps: readonly Step[]; readonly voterIds: readonly number[] }
  | { readonly ok: false; readonly reason: string; readonly mayPass: boolean };

export function planVoters(cluster: ClusterHealth, { addId, removeId }: Wish): VoterPlan {
  const { controller, nodes, departedNodeIds, quorum } = cluster;
  if (controller === undefined)
    return refuse('The voters cannot change without a controller, which takes a majority of them.', true);
  const knownIds = [...nodes.map(({ id }) => id), ...departedNodeIds];
  const unknownId = [addId, removeId].find((id) => id !== undefined && !knownIds.includes(id));
  if (unknownId !== undefined) return refuse(`The cluster has no node ${unknownId}.`, false);

  const find = (id: number | undefined, isVoter: boolean): QuorumMember | undefined =>
    quorum.find((member) => member.nodeId === id && member.isVoter === isVoter);
  const isSeated = find(addId, true) !== undefined;
  // The same id on another disk takes over only if that disk is there.
  const newcomer = isSeated && addId !== removeId ? undefined : find(addId, false);
  if (addId !== undefined && newcomer === undefined && !isSeated)
    return refuse(`Node ${addId} is not following the controller: it may be down.`, true);
  const leaver = addId === removeId && newcomer === undefined ? undefined : find(removeId, true);

  const steps = [...stepFor('add', newcomer), ...stepFor('remove', leaver)];
  // A voter that is down goes first: a larger quorum that still counted it would have nothing to spare.
  if (leaver !== undefined && (!leaver.isCaughtUp || addId === removeId)) steps.reverse();

  let members = quorum.map((member): VoterCandidate => ({
    ...member,
    isController: nodes.some(({ id, roles }) => id === member.nodeId && roles.includes('controller')),
  }));
  for (const { action, nodeId, directoryId } of steps) {
    const objection = judgeVoterChange(members, { isRemoval: action === 'remove', nodeId, directoryId });
    if (objection !== undefined) return refuse(objection.message, objection.error === 'REQUEST_TIMED_OUT');
    members = members.map((member) =>
      member.directoryId === directoryId ? { ...member, isVoter: action === 'add' } : member,
    );
  }
  return { ok: true, steps, voterIds: members.filter(({ isVoter }) => isVoter).map(({ nodeId }) => nodeId) };
}

function stepFor(action: Step['action'], member: QuorumMember | undefined): Step[] {
  if (member === undefined) return [];
  const { nodeId, directoryId, host, port } = member;
  return [{ action, nodeId, directoryId, host, port }];
}

function refuse(reason: string, mayPass: boolean): VoterPlan {
  return { ok: false, reason, mayPass };
}
