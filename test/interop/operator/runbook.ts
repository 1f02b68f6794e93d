import { expect } from 'vitest';
import { masked, type Step, stepsOf } from '../../docs/page.ts';
import { waitFor } from '../../support/index.ts';
import type { Site } from './site.ts';

export const GUIDE = 'docs/operations.md';

/** The blocks of commands under one heading of the guide. */
export function runbook(heading: string): Step[] {
  const steps = stepsOf(GUIDE).filter((step) => step.heading === heading);
  expect(steps, heading).not.toEqual([]);
  return steps;
}

/** Each must succeed, and print what the guide shows, if it shows anything. Gives all that they printed. */
export async function follow(site: Site, steps: readonly Step[]): Promise<string> {
  let printed = '';
  for (const { script, shown, isEventual, place } of steps) {
    const take = async () => {
      const { output, failed } = await site.run(script);
      expect(failed, `${place} failed, and printed:\n${output}`).toBe(false);
      // What `--wait` passes through on its way differs from run to run.
      const settled = output.replaceAll(/^Waiting: .*\n/gm, '');
      if (shown !== undefined) expect(masked(settled), place).toBe(masked(shown));
      return output;
    };
    printed += await (isEventual ? waitFor(place, take, { until: () => true }) : take());
  }
  return printed;
}
