const { mock, test } = require('node:test');
const { startCluster } = require('lograft/testing');
const smoke = require('./smoke.cjs');

smoke({
  startCluster,
  test,
  useFakeTimers: () => mock.timers.enable({ now: Date.now() }),
  useRealTimers: () => mock.timers.reset(),
});
