export { memoryBytes, openFileLimit } from './machine-limits.ts';
export { createNodeHost, type NodeHost } from './node-host.ts';
export { serveJobs } from './node-work.ts';
