// Runs one seed for each message from its parent. An unhandled rejection ends the process, which fails that seed.
import { runSeed } from '../simulator/run-seed.ts';

process.on('message', ({ seed, wantsTrace }: { seed: number; wantsTrace: boolean }) => {
  void runSeed(seed, { wantsTrace }).then((result) => process.connected && process.send!(result));
});
