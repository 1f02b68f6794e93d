import type { Clock } from './clock.ts';
import type { Disk } from './disk.ts';
import type { Logger } from './logger.ts';
import type { Network } from './network.ts';
import type { Random } from './random.ts';
import type { Work } from './work.ts';

/** All that a node can reach outside itself. Each part of a node asks for a `Pick` of it. */
export interface Host {
  readonly clock: Clock;
  readonly random: Random;
  readonly disk: Disk;
  readonly network: Network;
  readonly work: Work;
  readonly logger: Logger;
  /**
   * Stops this node as a crash would, and leaves the program around it running. It is for failures that
   * nothing can handle: a broken invariant, a failed sync. Whatever a port's callback throws comes here too.
   */
  readonly fail: (error: unknown) => void;
}
