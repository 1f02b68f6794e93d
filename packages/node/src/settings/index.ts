export { describeNodeSettings, type NodeConfig, parseNodeConfig } from './node-config.ts';
export { readSettingsFile } from './settings-file.ts';
