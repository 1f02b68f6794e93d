export { launchNode, type RunningNode } from './launch.ts';
export { createLogger } from './logger.ts';
export { Node } from './node.ts';
export * from './settings/index.ts';
