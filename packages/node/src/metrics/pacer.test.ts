import { expect, test } from 'vitest';
import { Pacer } from './pacer.ts';

test('scrapes that run at once take 500 items in a turn between them, and each gets all of its own', async () => {
  const takenByTurn = [0];
  const pacer = new Pacer({ endOfTurn: (fire) => void setImmediate(fire) });
  let counting = setImmediate(function count() {
    takenByTurn.push(0);
    counting = setImmediate(count);
  });
  function* items(): Generator<number> {
    for (let item = 0; item < 10_001; item++) {
      (takenByTurn[takenByTurn.length - 1] as number)++;
      yield item;
    }
  }
  async function drain(): Promise<number> {
    let count = 0;
    for await (const slice of pacer.slices(items())) count += slice.length;
    return count;
  }
  const counts = await Promise.all([drain(), drain(), drain()]);
  clearImmediate(counting);
  expect(counts).toEqual([10_001, 10_001, 10_001]);
  expect(Math.max(...takenByTurn)).toBe(500);
});
