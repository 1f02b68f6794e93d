import { DiskError, messageOf, OperatorError } from '@lograft/host';
import type { Invariant } from '../simulator/watcher.ts';

/** The errors that the simulator injects. Any other, such as a missing file, is the node's own doing. */
const INJECTED = /\b(?:EIO|ENOSPC)\b/;

export const nodesFailOnlyForTheirDisks: Invariant = {
  name: 'a node stops by itself only when its disk fails',
  watch: () => ({
    onFailure({ id }, error) {
      if ((error instanceof DiskError || error instanceof OperatorError) && INJECTED.test(error.message))
        return;
      return `node ${id} failed: ${error instanceof Error ? error.stack : messageOf(error)}`;
    },
  }),
};
