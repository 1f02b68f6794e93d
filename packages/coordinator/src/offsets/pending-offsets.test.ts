import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type CommittedOffset, CommittedOffsets } from './committed-offsets.ts';

const producerId = fc.constantFrom(1n, 2n, 3n);
const step = fc.oneof(fc.record({ kind: fc.constantFrom('plain', 'tombstone') }), {
  weight: 3,
  arbitrary: fc.record({ kind: fc.constantFrom('pending', 'pending', 'commit', 'abort'), producerId }),
});

test('the offset is that of the last record that counts, which is the one that compaction keeps', () => {
  fc.assert(
    fc.property(fc.array(step, { maxLength: 30, size: 'max' }), (steps) => {
      const offsets = new CommittedOffsets('g');
      const log: { offset: number | undefined; producerId?: bigint; counts?: boolean }[] = [];
      for (const [offset, each] of steps.entries()) {
        const value = { offset } as CommittedOffset;
        if (!('producerId' in each)) {
          offsets.replay('t', 0, each.kind === 'plain' ? value : null);
          log.push({ offset: each.kind === 'plain' ? offset : undefined, counts: true });
        } else if (each.kind === 'pending') {
          offsets.replay('t', 0, value, each.producerId);
          log.push({ offset, producerId: each.producerId });
        } else {
          offsets.endTransaction(each.producerId, each.kind === 'commit');
          for (const record of log)
            if (record.producerId === each.producerId) record.counts ??= each.kind === 'commit';
        }
        expect(offsets.topics.get('t')?.get(0)?.offset).toBe(log.findLast(({ counts }) => counts)?.offset);
        const sinceTombstone = log.slice(log.findLastIndex((record) => record.offset === undefined) + 1);
        expect(offsets.pending.has('t', 0)).toBe(sinceTombstone.some(({ counts }) => counts === undefined));
      }
    }),
  );
});
