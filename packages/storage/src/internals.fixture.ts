// What the simulator looks at, beyond the package's exports.
export type { LogContents } from './log-contents.ts';
