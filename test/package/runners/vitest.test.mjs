import { startCluster } from 'lograft/testing';
import { test, vi } from 'vitest';
import smoke from './smoke.cjs';

smoke({
  startCluster,
  test,
  useFakeTimers: () => vi.useFakeTimers(),
  useRealTimers: () => vi.useRealTimers(),
});
