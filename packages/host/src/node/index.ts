export { createNodeHost, type NodeHost } from './node-host.ts';
export { serveJobs } from './node-work.ts';
