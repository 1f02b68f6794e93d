export type { GroupSettings } from './group-settings.ts';
