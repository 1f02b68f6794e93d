// What the simulator looks at, beyond the package's exports.
export type { Replica } from './replica.ts';
