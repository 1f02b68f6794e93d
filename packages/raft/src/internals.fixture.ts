// What the simulator looks at, beyond the package's exports.
export type { RaftCore } from './core/core.ts';
export type { Entry, Log } from './core/log.ts';
export { keyOf } from './core/member.ts';
export { LogFile } from './log-file.ts';
