export { nodeSettings, type SettingEntry } from './given-settings.ts';
export { HTTP_LISTENER, type HttpConfig } from './http.ts';
export type { SaslConfig } from './sasl.ts';
export { type NodeConfig, parseNodeConfig } from './node-config.ts';
export { readSettingsFile } from './settings-file.ts';
export { isLoopback } from './addresses.ts';
export type { DialConfig } from './dialling.ts';
export { principalOf } from './principal-rules.ts';
export type { PemSource, TlsConfig } from './tls-config.ts';
