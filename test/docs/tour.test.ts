import { expect, onTestFinished, test } from 'vitest';
import { masked, stepsOf } from './page.ts';
import { Terminal } from './terminal.ts';

test('the tour prints what it shows', async () => {
  const terminal = await Terminal.open();
  onTestFinished(() => terminal.close());
  const steps = stepsOf('docs/tour.md');
  expect(steps.length).toBeGreaterThan(10);

  for (const { place, script, shown = '', isEventual } of steps) {
    const observe = async () => {
      const { output, failed } = await terminal.run(script);
      return { output: masked(output), failed };
    };
    const expected = { output: masked(shown), failed: false };
    if (isEventual) await expect.poll(observe, { message: place, timeout: 60_000 }).toEqual(expected);
    else expect(await observe(), place).toEqual(expected);
  }
});
