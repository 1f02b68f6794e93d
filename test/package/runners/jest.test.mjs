import { startCluster } from 'lograft/testing';
import smoke from './smoke.cjs';

const { jest } = import.meta;

smoke({
  startCluster,
  test,
  useFakeTimers: () => jest.useFakeTimers(),
  useRealTimers: () => jest.useRealTimers(),
});
