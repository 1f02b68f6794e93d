import { mock, test } from 'node:test';
import { startCluster } from 'lograft/testing';
import smoke from './smoke.cjs';

smoke({
  startCluster,
  test,
  useFakeTimers: () => mock.timers.enable({ now: Date.now() }),
  useRealTimers: () => mock.timers.reset(),
});
