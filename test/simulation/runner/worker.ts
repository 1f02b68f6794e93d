// Runs one seed for each message from its parent. An unhandled rejection ends the process, which fails that seed.
import { runSeed } from '../simulator/run-seed.ts';

// An interrupt is for the parent, which lets this seed finish.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});

process.on('message', ({ seed, wantsTrace }: { seed: number; wantsTrace: boolean }) => {
  // Refused connections alone make thousands of errors, and only a replay shows their stacks.
  Error.stackTraceLimit = wantsTrace ? 20 : 0;
  const before = process.cpuUsage();
  void runSeed(seed, { wantsTrace }).then((result) => {
    const { user, system } = process.cpuUsage(before);
    if (process.connected) process.send!({ ...result, cpuMs: (user + system) / 1000 });
  });
});
