import { jest, test } from '@jest/globals';
import { startCluster } from 'lograft/testing';
import smoke from './smoke.cjs';

smoke({
  startCluster,
  test,
  useFakeTimers: () => jest.useFakeTimers(),
  useRealTimers: () => jest.useRealTimers(),
});
