// What the members should own: computed from their subscriptions and the topics that exist, once for a group epoch.
import { createHash } from 'node:crypto';
import type { GroupContext } from '../group.ts';
import type { StateRecord } from '../runtime/record-type.ts';
import { type AssignableTopic, type Assignment, compareText } from './assignors/assignor.ts';
import { ASSIGNORS } from './assignors/index.ts';
import { assignUniformly } from './assignors/uniform.ts';
import { isSameList, listAssigned } from './holding.ts';
import { type Profile, TargetEpochRecord, TargetRecord } from './records.ts';
import type { GroupState } from './state.ts';

/** The one that most members ask for, of those that are offered. A tie goes to the one that is listed first. */
export function assignorName(state: GroupState, { settings }: GroupContext): string {
  return settings.consumer.assignors.reduce((best, name) =>
    state.assignors.count(name) > state.assignors.count(best) ? name : best,
  );
}

/** Changes when a subscribed topic is created, grown, deleted, or made anew under its old name. */
export function hashTopics(state: GroupState, context: GroupContext): bigint {
  const topics = [...subscribedTopics(state, context).values()];
  if (topics.length === 0) return 0n;
  const lines = topics.map(({ id, partitionCount }) => `${id} ${partitionCount}\n`).sort(compareText);
  return createHash('sha256').update(lines.join('')).digest().readBigInt64BE();
}

/** When many members come or go at once, the interval makes one computation serve them all. */
export function areTargetsDue(state: GroupState, context: GroupContext): boolean {
  if (state.targetEpoch >= state.groupEpoch) return false;
  const ageMs = context.wallMs() - state.targetTimestamp;
  // A negative age means that the clock was set back, or that the last coordinator's was ahead.
  return state.targetTimestamp === 0 || ageMs < 0 || ageMs >= context.settings.consumer.assignmentIntervalMs;
}

/** The targets that differ from the last ones, and then their epoch. */
export function targetRecords(state: GroupState, context: GroupContext): StateRecord[] {
  const { groupId } = context;
  const topicsOf = sharedTopicLists(state, subscribedTopics(state, context));
  const assign = ASSIGNORS.get(assignorName(state, context)) ?? assignUniformly;
  const targets = assign(
    [...state.profiles].map(([memberId, profile]) => ({
      memberId,
      instanceId: profile.instanceId,
      topics: topicsOf(profile),
      previous: state.targetOf(memberId),
    })),
  );
  return [
    ...[...targets]
      .filter(([memberId, target]) => !isSameAssignment(target, state.targets.get(memberId)))
      .map(([memberId, target]) =>
        TargetRecord.record({ groupId, memberId }, { topics: listAssigned(target) }),
      ),
    TargetEpochRecord.record({ groupId }, { epoch: state.groupEpoch, timestamp: context.wallMs() }),
  ];
}

/** Those that exist, by name. */
function subscribedTopics(state: GroupState, { image }: GroupContext): Map<string, AssignableTopic> {
  const topics = new Map<string, AssignableTopic>();
  for (const name of state.subscribedTopicNames()) {
    const topic = image.topicNamed(name);
    if (topic !== undefined) topics.set(name, { id: topic.id, partitionCount: topic.partitions.length });
  }
  return topics;
}

/** Gives the same list to all members that subscribe alike. */
function sharedTopicLists(
  state: GroupState,
  topics: ReadonlyMap<string, AssignableTopic>,
): (profile: Profile) => AssignableTopic[] {
  const lists = new Map<string, AssignableTopic[]>();
  return (profile) => {
    // V8 hashes a long string by its length alone, so the text itself would make a slow key.
    const key = createHash('sha256')
      .update(JSON.stringify([profile.pattern, profile.topicNames]))
      .digest('base64');
    const list = lists.get(key) ?? [...state.topicNamesOf(profile)].flatMap((name) => topics.get(name) ?? []);
    lists.set(key, list);
    return list;
  };
}

function isSameAssignment(a: Assignment, b: Assignment | undefined): boolean {
  return (
    a.size === b?.size && [...a].every(([topicId, partitions]) => isSameList(partitions, b.get(topicId)))
  );
}
