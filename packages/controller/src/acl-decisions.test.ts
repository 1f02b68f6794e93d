import { encodeRecords, Image } from '@lograft/metadata';
import { expect, test } from 'vitest';
import { addAcls, removeAcls } from './acl-decisions.ts';
import type { Decision } from './decision.ts';

const origin = { principal: 'User:root', address: '::1', listenerName: 'ANY' };
const acl = {
  resourceType: 2,
  resourceName: 'a',
  patternType: 3,
  principal: 'User:a',
  host: '*',
  operation: 3,
  permissionType: 3,
};

test('a request that comes twice neither gives back a deleted right nor takes a renewed one', () => {
  const image = new Image();
  function sizeAfter(decision: Decision<unknown>): number {
    if (decision.ok) image.apply(encodeRecords(decision.records));
    return image.acls.byId.size;
  }
  const first = { origin, removedCount: 0, acls: [acl, acl] };
  expect(sizeAfter(addAcls(image, first))).toBe(1);
  expect(sizeAfter(addAcls(image, first))).toBe(1);
  expect(sizeAfter(removeAcls(image, [0, 0]))).toBe(0);
  expect(addAcls(image, first)).toMatchObject({ records: [], reply: { isStale: true } });
  expect(sizeAfter(addAcls(image, { ...first, removedCount: 1 }))).toBe(1);
  expect(sizeAfter(removeAcls(image, [0]))).toBe(1);
});
