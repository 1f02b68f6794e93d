import { transformSync } from 'esbuild';
import { expect, onTestFinished } from 'vitest';
import { masked, type Step, stepsOf } from './page.ts';
import type { Outcome } from './shell.ts';
import { Terminal } from './terminal.ts';

/** Does what a page says, in order, and demands the output that it shows. Unless told not to, it starts `lograft dev` first. */
export async function followPage(path: string, { withCluster = true } = {}): Promise<void> {
  const steps = stepsOf(path);
  expect(steps).not.toEqual([]);
  const terminal = await Terminal.open();
  onTestFinished(() => terminal.close());
  if (withCluster) {
    await terminal.run('lograft dev > dev.out 2>&1 &');
    const greeting = async () => (await terminal.run('cat dev.out')).output;
    await expect
      .poll(greeting, { timeout: 60_000 })
      .toContain('localhost:9092,localhost:9093,localhost:9094');
  }

  for (const step of steps) {
    const observe = async () => {
      const { output, failed } = await take(step, terminal);
      return { output: masked(output), failed };
    };
    const expected = { output: masked(step.shown ?? ''), failed: false };
    if (step.isEventual)
      await expect.poll(observe, { message: step.place, timeout: 60_000 }).toEqual(expected);
    else expect(await observe(), step.place).toEqual(expected);
  }
}

function take(
  { language, script, shown = '', isEndless, place }: Step,
  terminal: Terminal,
): Promise<Outcome> {
  if (language === 'sh') return terminal.run(script);
  const source =
    language === 'js' ? script : transformSync(script, { loader: 'ts', target: 'node20.19' }).code;
  if (!isEndless) return terminal.runModule(source);
  expect(shown, `${place} must show some output, or nothing tells that it has worked`).not.toBe('');
  const lineCount = (text: string) => masked(text).split('\n').filter(Boolean).length;
  return terminal.runModule(source, (output) => lineCount(output) >= lineCount(shown));
}
