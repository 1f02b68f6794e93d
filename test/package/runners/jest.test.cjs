const { startCluster } = require('lograft/testing');
const smoke = require('./smoke.cjs');

smoke({
  startCluster,
  test,
  useFakeTimers: () => jest.useFakeTimers(),
  useRealTimers: () => jest.useRealTimers(),
});
