import { CreateAcls, DescribeAcls, Metadata, type RequestInput } from '@lograft/protocol';
import { expect } from 'vitest';
import { errorsIn, EVERY_ACL } from '../support/guarded-requests.ts';
import type { Probe } from './harness.ts';

export const UNKNOWN_ID = 'AAAAAAAAAAAAAAAAAAAAAg';

/** Ids are numbered as they are met, so they must be met in the same order. */
export async function introduce(probe: Probe, topicIds: readonly string[]): Promise<void> {
  for (const topicId of topicIds) await probe.call(Metadata, 12, { topics: [{ name: null, topicId }] });
}

export async function countAcls(
  probe: Probe,
  until: (count: number) => boolean = () => true,
): Promise<number> {
  let count = 0;
  await probe.until(DescribeAcls, 3, EVERY_ACL, ({ resources }) =>
    until((count = resources.flatMap(({ acls }) => acls).length)),
  );
  return count;
}

/** Adds ACLs that are all new, and waits until the broker has them. */
export async function grant(
  probe: Probe,
  creations: RequestInput<typeof CreateAcls>['creations'],
): Promise<void> {
  const before = await countAcls(probe);
  expect(errorsIn(await probe.unrecorded(CreateAcls, 3, { creations }))).toEqual([]);
  await countAcls(probe, (count) => count === before + creations.length);
}
