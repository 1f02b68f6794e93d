export type { Calls } from './contract.ts';
