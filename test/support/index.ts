export { cached, REPOSITORY_ROOT } from './cache.ts';
export { Cluster } from './cluster.ts';
export type { ClusterNode, Settings } from './cluster-node.ts';
export { ensureKafka, javaProgram, kafkaTool } from './kafka.ts';
export { freePort } from './ports.ts';
export { type Command, output, run, Subprocess } from './subprocess.ts';
export { lograft, type Product } from './products.ts';
export { temporaryDirectory } from './leftovers.ts';
export { waitFor } from './wait.ts';
