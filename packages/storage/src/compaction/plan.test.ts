import { expect, test } from 'vitest';
import { emptyExtent, type Extent } from '../extent.ts';
import { NEVER } from '../rig.fixture.ts';
import { COMPACTED } from './cleaning.fixture.ts';
import { firstGroup, planCleaning } from './plan.ts';

const NOW_MS = 10_000;

/** Each holds 10 offsets in 100 bytes, and the one at index i was written from i to i.5 seconds. */
const segmentsOf = (...changes: Partial<Extent>[]) =>
  changes.map((change, index) => ({
    firstWallMs: 1000 * index,
    lastWallMs: change.maxTimestamp ?? 1000 * index + 500,
    extent: {
      ...emptyExtent(10 * index, 4096),
      endOffset: 10 * index + 10,
      sizeBytes: 100,
      ...change,
    },
  }));
const FIVE = segmentsOf({}, {}, {}, {}, {});

const plan = (
  cleanedOffset: number,
  config = {},
  { segments = FIVE, limitOffset = 50, cleanedByAllOffset = 50 } = {},
) =>
  planCleaning(
    { segments, cleanedOffset },
    { config: { ...COMPACTED, minCleanableDirtyRatio: 0.5, ...config }, limitOffset, cleanedByAllOffset },
    NOW_MS,
  );

test('only whole, committed segments are cleaned, and never the active one', () => {
  expect([50, 40, 39, 9].map((limitOffset) => plan(0, {}, { limitOffset })?.endOffset)).toEqual([
    40,
    40,
    30,
    undefined,
  ]);
});

test('the dirty part must be more than the ratio', () => {
  expect([10, 19, 20, 40].map((cleaned) => plan(cleaned)?.dirtyRatio)).toEqual([
    0.75,
    0.75,
    undefined,
    undefined,
  ]);
  expect(plan(40, { minCleanableDirtyRatio: 0 })).toBeUndefined();
});

test('the minimum lag stops at the first dirty segment with a younger record', () => {
  expect([7500, 7501].map((minCompactionLagMs) => plan(0, { minCompactionLagMs })?.endOffset)).toEqual([
    30, 20,
  ]);
  const segments = segmentsOf({ maxTimestamp: 2 * NOW_MS }, {});
  expect([0, 1].map((lagMs) => plan(0, { minCompactionLagMs: lagMs }, { segments })?.endOffset)).toEqual([
    10,
    undefined,
  ]);
});

test('the maximum lag overrides the ratio, by the oldest dirty segment', () => {
  expect([6999, 7000].map((maxCompactionLagMs) => plan(30, { maxCompactionLagMs })?.endOffset)).toEqual([
    40,
    undefined,
  ]);
});

test('tombstones make a clean log due, once their time is up and every replica has cleaned past them', () => {
  const due = (deleteHorizonMs: number, cleanedByAllOffset: number) =>
    plan(
      10,
      {},
      { segments: segmentsOf({ deleteHorizonMs, deleteHorizonOffset: 5 }, {}), cleanedByAllOffset },
    );
  expect(due(NOW_MS, 99)).toEqual({ endOffset: 10, dirtyRatio: 0, tombstoneLimitOffset: 10 });
  expect([due(NOW_MS + 1, 6), due(NOW_MS, 5)]).toEqual([undefined, undefined]);
});

const ROOMY = { segmentBytes: NEVER, segmentIndexBytes: NEVER, segmentMs: 1500 };

test.each([
  ['the end of the round', 3, FIVE, 21, {}, {}],
  ['segment.bytes', 2, FIVE, 50, { segmentBytes: 299 }, {}],
  ['nothing, for its first', 1, FIVE, 50, { segmentBytes: 1 }, {}],
  ['32-bit positions', 1, segmentsOf({}, { sizeBytes: 2 ** 31 - 100 }), 50, {}, {}],
  ['32-bit offsets', 2, segmentsOf({}, { endOffset: 2 ** 31 }, { endOffset: 2 ** 31 + 1 }), 50, {}, {}],
  [
    'segment.index.bytes',
    1,
    segmentsOf({ timeEntryCount: 2 }, { timeEntryCount: 1 }),
    50,
    { segmentIndexBytes: 35 },
    {},
  ],
  ['segment.ms, if records expire', 2, FIVE, 50, {}, { deletes: true, retentionMs: 9000 }],
  ['no time otherwise', 5, FIVE, 50, {}, { deletes: true }],
])('a group is limited by %s', (_, count, segments, endOffset, limits, config) => {
  const group = firstGroup(segments, endOffset, { ...ROOMY, ...limits }, { ...COMPACTED, ...config });
  expect(group).toEqual(segments.slice(0, count));
});
