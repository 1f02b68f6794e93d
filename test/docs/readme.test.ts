import { expect, onTestFinished, test } from 'vitest';
import { masked, stepsOf } from './page.ts';
import { Terminal } from './terminal.ts';

test("the README's quick start prints what it shows", async () => {
  const terminal = await Terminal.open();
  onTestFinished(() => terminal.close());
  const [start, ...rest] = stepsOf('README.md');
  // Installing, building and testing are what brought us here.
  const steps = rest.filter(({ script }) => !/^(npm|git) /m.test(script));
  expect(start?.script).toMatch(/^npm start\b/m);
  expect(steps).not.toEqual([]);

  await terminal.run('node bin/lograft.js dev > dev.out 2>&1 &');
  const greeting = async () => (await terminal.run('cat dev.out')).output;
  await expect.poll(greeting, { timeout: 60_000 }).toContain('localhost:9092,localhost:9093,localhost:9094');
  for (const { place, script, shown = '' } of steps) {
    const { output, failed } = await terminal.run(script);
    // The README leaves out the count that `consume` prints on standard error.
    const printed = masked(output.replace(/^Processed a total of \d+ messages$/m, ''));
    expect({ printed, failed }, place).toEqual({ printed: masked(shown), failed: false });
  }
});
