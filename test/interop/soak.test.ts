import { expect, test } from 'vitest';
import { growthIn, soak } from './soak/soak.ts';

test.runIf(process.env.LOGRAFT_TEST_FULL)(
  'test clusters start, fail over and stop, and leave nothing',
  async () => {
    expect(growthIn(await soak(40))).toEqual([]);
  },
);
