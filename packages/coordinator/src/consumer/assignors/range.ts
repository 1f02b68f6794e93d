import { append, type AssignableTopic, type Assignee, type Assignment, compareText } from './assignor.ts';

/**
 * Cuts each topic into consecutive ranges, one for each subscriber. Topics with the same subscribers and the same
 * number of partitions are cut alike, so a member that joins them by key has both sides of every key.
 */
export function assignRanges(members: readonly Assignee[]): Map<string, Assignment> {
  const assignments = new Map<string, Assignment>();
  const subscribers = new Map<AssignableTopic, Map<string, number[]>[]>();
  for (const { memberId, topics } of members.toSorted(staticFirst)) {
    const assignment = new Map<string, number[]>();
    assignments.set(memberId, assignment);
    for (const topic of topics) append(subscribers, topic, assignment);
  }
  for (const [{ id, partitionCount }, takers] of subscribers) {
    const share = Math.floor(partitionCount / takers.length);
    const extra = partitionCount % takers.length;
    for (const [rank, assignment] of takers.slice(0, partitionCount).entries()) {
      const start = rank * share + Math.min(rank, extra);
      const range = Array.from({ length: rank < extra ? share + 1 : share }, (_, index) => start + index);
      assignment.set(id, range);
    }
  }
  return assignments;
}

/** A static member's place does not depend on its member id, so it has the same range after a restart. */
function staticFirst(a: Assignee, b: Assignee): number {
  return (
    Number(a.instanceId === null) - Number(b.instanceId === null) ||
    compareText(a.instanceId ?? a.memberId, b.instanceId ?? b.memberId)
  );
}
