export { nodeSettings, type SettingEntry } from './given-settings.ts';
export { type NodeConfig, parseNodeConfig } from './node-config.ts';
export { readSettingsFile } from './settings-file.ts';
