export type { Machine } from './machine.ts';
export { World } from './world.ts';
export { SeededRandom } from './seeded-random.ts';
