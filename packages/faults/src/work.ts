import { type Job, messageOf, type Work } from '@lograft/host';
import type { Incarnation } from './incarnation.ts';
import type { Latency, SeededRandom } from './seeded-random.ts';

const LATENCY: Latency = { minMs: 0.05, maxMs: 5 };

/** Runs a job when it completes, on clones, so that it meets what it would on another thread. */
export function simulatedWork(incarnation: Incarnation, random: SeededRandom): Work {
  return {
    run: <Input, Output>(job: Job<Input, Output>, input: Input) =>
      new Promise<Output>((resolve, reject) => {
        incarnation.after(random.delayMs(LATENCY), () => {
          try {
            resolve(structuredClone(job.run(structuredClone(input))));
          } catch (error) {
            reject(new Error(messageOf(error)));
          }
        });
      }),
  };
}
