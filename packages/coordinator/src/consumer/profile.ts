import { type Refusal, refusal } from '@lograft/protocol';
import type { MemberIdentity } from '../group.ts';
import { compareText } from './assignors/assignor.ts';
import { isSameList } from './holding.ts';
import { NO_PROGRESS } from './reconcile.ts';
import type { Profile } from './records.ts';
import type { Member } from './state.ts';

const MAX_SUBSCRIPTION_BYTES = 1024 * 1024;
const MAX_STRING_BYTES = 0x7fff;

export function newMember(id: string): Member {
  return {
    id,
    profile: {
      instanceId: null,
      rackId: null,
      clientId: '',
      clientHost: '',
      topicNames: [],
      pattern: '',
      rebalanceTimeoutMs: -1,
      assignor: null,
      classic: null,
    },
    progress: NO_PROGRESS,
  };
}

export function identityOf({ id, profile }: Pick<Member, 'id' | 'profile'>): MemberIdentity {
  return {
    memberId: id,
    instanceId: profile.instanceId,
    clientId: profile.clientId,
    clientHost: profile.clientHost,
  };
}

/** A subscription is a set. In this form, equal ones are equal lists. */
export function distinctNames(names: readonly string[]): string[] {
  return [...new Set(names)].sort(compareText);
}

export function isSameSubscription(a: Profile, b: Profile): boolean {
  return (a.pattern ?? '') === (b.pattern ?? '') && isSameList(a.topicNames, b.topicNames);
}

export function isSameProfile(a: Profile, b: Profile): boolean {
  const fields = [
    'instanceId',
    'rackId',
    'clientId',
    'clientHost',
    'rebalanceTimeoutMs',
    'assignor',
  ] as const;
  const [ours, theirs] = [a.classic?.protocols ?? [], b.classic?.protocols ?? []];
  return (
    fields.every((field) => a[field] === b[field]) &&
    isSameSubscription(a, b) &&
    a.classic?.sessionTimeoutMs === b.classic?.sessionTimeoutMs &&
    ours.length === theirs.length &&
    ours.every(({ name, metadata }, at) => name === theirs[at]?.name && metadata.equals(theirs[at].metadata))
  );
}

/** Bounds what one member makes the group store. A string that was not UTF-8 has grown in being decoded. */
export function checkStorable(texts: readonly (string | null)[], otherBytes = 0): Refusal | undefined {
  let totalBytes = otherBytes;
  for (const text of texts) {
    const sizeBytes = Buffer.byteLength(text ?? '');
    if (sizeBytes > MAX_STRING_BYTES)
      return refusal('INVALID_REQUEST', `An id or a name is longer than ${MAX_STRING_BYTES} bytes.`);
    totalBytes += sizeBytes + 1;
  }
  if (totalBytes <= MAX_SUBSCRIPTION_BYTES) return undefined;
  return refusal('INVALID_REQUEST', `The subscription is larger than ${MAX_SUBSCRIPTION_BYTES} bytes.`);
}
