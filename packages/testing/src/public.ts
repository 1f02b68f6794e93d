// `lograft/testing`. Whatever is exported here is promised for good.
import { checkClusterOptions } from './arguments.ts';
import { clusterHandle } from './handles.ts';
import { Line } from './line.ts';
import type { Cluster, ClusterOptions } from './types.ts';

export type * from './types.ts';

/** Starts a cluster on free loopback ports, and resolves when a client's first request will succeed. */
export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const checked = checkClusterOptions(options);
  const line = new Line();
  try {
    return clusterHandle(line, await line.call('start', checked));
  } catch (error) {
    await line.close();
    throw error;
  }
}
