import { expect, test } from 'vitest';
import { NOT_LEADER } from './partition.ts';
import { Watermark } from './watermark.ts';

function rig() {
  const watermark = new Watermark(10);
  const settled: string[] = [];
  const wait = (name: string, offset: number) =>
    watermark.whenReached(offset, (failure) => settled.push(failure ? `${name} ${failure.error}` : name));
  return { watermark, settled, wait };
}

test('never moves back', () => {
  const { watermark } = rig();
  expect([9, 10, 11, 5].map((offset) => watermark.advanceTo(offset))).toEqual([false, false, true, false]);
  expect(watermark.offset).toBe(11);
});

test('settles exactly those that it has reached, in order of offset and then of arrival', () => {
  const { watermark, settled, wait } = rig();
  for (const [name, offset] of Object.entries({ e: 14, c: 13, b: 11, d: 13, a: 10 })) wait(name, offset);
  expect(settled).toEqual(['a']);
  watermark.advanceTo(13);
  expect(settled).toEqual(['a', 'b', 'c', 'd']);
  watermark.advanceTo(99);
  expect(settled).toEqual(['a', 'b', 'c', 'd', 'e']);
});

test('cancelling, early or late, touches no other wait', () => {
  const { watermark, settled, wait } = rig();
  const [cancelLate, cancelEarly] = [wait('a', 11), wait('b', 12), wait('c', 12)];
  cancelEarly();
  watermark.advanceTo(11);
  cancelLate();
  cancelEarly();
  watermark.advanceTo(12);
  expect(settled).toEqual(['a', 'c']);
});

test('once closed, no wait succeeds by its offset alone', () => {
  const { watermark, settled, wait } = rig();
  wait('before', 11);
  watermark.close(NOT_LEADER);
  watermark.advanceTo(20);
  wait('after', 5);
  expect(settled).toEqual(['before NOT_LEADER_OR_FOLLOWER', 'after NOT_LEADER_OR_FOLLOWER']);
});
