// Vitest cannot be required, so this takes its globals.
const { startCluster } = require('lograft/testing');
const smoke = require('./smoke.cjs');

smoke({
  startCluster,
  test,
  useFakeTimers: () => vi.useFakeTimers(),
  useRealTimers: () => vi.useRealTimers(),
});
