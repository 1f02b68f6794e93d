export { createConsole } from './routes.ts';
export type * from './surroundings.ts';
