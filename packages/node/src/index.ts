export type { Faults } from '@lograft/console';
export type { BrokerRole } from './broker-role.ts';
export { listenForHttp } from './http/listener.ts';
export { findWorkerScript, launchNode, type RunningNode } from './launch.ts';
export { CLIENT_LISTENER, configureLocalNode, type Layout, LOOPBACK } from './local-layout.ts';
export { createLogger } from './logger.ts';
export { Node } from './node.ts';
export * from './settings/index.ts';
