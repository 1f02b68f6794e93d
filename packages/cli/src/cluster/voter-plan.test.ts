import type { ClusterHealth } from '@lograft/client/node';
import { expect, test } from 'vitest';
import { planVoters, type Wish } from './voter-plan.ts';

function clusterOf(nodeIds: number[], voterIds: readonly number[], downIds: number[]): ClusterHealth {
  const address = { host: 'node', port: 1 };
  return {
    clusterId: 'cluster',
    formatVersion: 1,
    controller: { id: 1, term: 1 },
    nodes: nodeIds.map((id) => ({
      ...address,
      id,
      roles: ['broker', 'controller'],
      state: downIds.includes(id) ? 'down' : 'up',
      rack: undefined,
      release: undefined,
      disk: undefined,
    })),
    departedNodeIds: [],
    quorum: nodeIds
      .filter((id) => voterIds.includes(id) || !downIds.includes(id))
      .map((nodeId) => ({
        ...address,
        nodeId,
        directoryId: `disk-${nodeId}`,
        isVoter: voterIds.includes(nodeId),
        isCaughtUp: !downIds.includes(nodeId),
        lag: 0,
      })),
    problems: [],
  };
}

const IDS = [1, 2, 3, 4, 5];
const SUBSETS = Array.from({ length: 2 ** IDS.length }, (_, bits) =>
  IDS.filter((_id, position) => (bits >> position) & 1),
);
const WISHES: Wish[] = IDS.flatMap((id) => [
  { addId: id },
  { removeId: id },
  ...IDS.filter((other) => other !== id).map((addId) => ({ removeId: id, addId })),
]);

const hasQuorum = (voterIds: number[], downIds: number[]): boolean =>
  voterIds.filter((id) => !downIds.includes(id)).length * 2 > voterIds.length;

/** What is wrong with the plan, if it is followed with an interruption after each step. */
function faultOf(firstIds: number[], downIds: number[], wish: Wish): string | undefined {
  const { addId, removeId } = wish;
  const wantedIds = IDS.filter((id) => id === addId || (firstIds.includes(id) && id !== removeId));
  const isNewcomerDown = downIds.some((id) => id === addId && !firstIds.includes(id));
  let voterIds = firstIds;
  for (let stepCount = 0; stepCount <= 2; stepCount += 1) {
    const plan = planVoters(clusterOf(IDS, voterIds, downIds), wish);
    if (!plan.ok) {
      if (stepCount > 0) return 'it is refused halfway';
      return hasQuorum(wantedIds, downIds) && !isNewcomerDown ? 'it is safe, and refused' : undefined;
    }
    const [step] = plan.steps;
    if (step === undefined) return voterIds.join() === wantedIds.join() ? undefined : 'it ends elsewhere';
    const formerIds = voterIds;
    voterIds = IDS.filter((id) => (id === step.nodeId ? step.action === 'add' : formerIds.includes(id)));
    if (!hasQuorum(voterIds, downIds)) return 'it loses the quorum';
  }
  return 'it does not end';
}

test('among five nodes, every change is refused at once or keeps the quorum at each step, and can be resumed', () => {
  const faults = SUBSETS.flatMap((voterIds) =>
    SUBSETS.filter((downIds) => hasQuorum(voterIds, downIds)).flatMap((downIds) =>
      WISHES.flatMap((wish) => {
        const fault = faultOf(voterIds, downIds, wish);
        return fault === undefined ? [] : { voterIds, downIds, wish, fault };
      }),
    ),
  );
  expect(faults.slice(0, 3)).toEqual([]);
});

test('a dead voter goes before its successor comes, and a live one after', () => {
  const actionsWith = (downIds: number[]): unknown => {
    const plan = planVoters(clusterOf(IDS, [1, 2, 3], downIds), { removeId: 3, addId: 4 });
    return plan.ok && plan.steps.map(({ action }) => action);
  };
  expect(actionsWith([3])).toEqual(['remove', 'add']);
  expect(actionsWith([])).toEqual(['add', 'remove']);
});
