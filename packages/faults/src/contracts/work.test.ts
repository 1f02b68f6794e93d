import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { afterAll, beforeAll, expect } from 'vitest';
import { contract, type Rig } from './contract.fixture.ts';
import { explode, reverse } from './jobs.fixture.ts';

const folder = mkdtempSync(join(tmpdir(), 'lograft-worker-'));
const outfile = join(folder, 'worker.mjs');

beforeAll(async () => {
  const contents = `
    import { serveJobs } from '@lograft/host/node';
    import { explode, reverse } from './jobs.fixture.ts';
    serveJobs([explode, reverse]);`;
  const stdin = { contents, resolveDir: import.meta.dirname };
  await build({ stdin, outfile, bundle: true, platform: 'node', format: 'esm' });
});
afterAll(() => rmSync(folder, { recursive: true }));

const onThread = (claim: string, body: (rig: Rig) => Promise<void>) =>
  contract(claim, body, pathToFileURL(outfile));

onThread('bytes cross as Uint8Array both ways, and the input stays whole', async ({ host: { work } }) => {
  const bytes = Buffer.from([9, 1, 2, 3]).subarray(1);
  const output = await work.run(reverse, { bytes, label: 'x' });
  expect(output).toStrictEqual({ bytes: new Uint8Array([3, 2, 1]), label: 'x', gotBuffer: false });
  expect([...bytes]).toEqual([1, 2, 3]);
});

onThread('jobs in flight together each get their own output', async ({ host: { work } }) => {
  const labels = ['a', 'b', 'c', 'd', 'e'];
  const outputs = await Promise.all(labels.map((label) => work.run(reverse, { bytes: Buffer.of(), label })));
  expect(outputs.map(({ label }) => label)).toEqual(labels);
});

onThread('an error keeps only its message, and later jobs run', async ({ host: { work } }) => {
  const error = await work.run(explode, 'too big').catch((thrown: unknown) => thrown);
  expect(error).toMatchObject({ name: 'Error', message: 'too big' });
  expect(error).not.toHaveProperty('code');
  expect(await work.run(reverse, { bytes: Buffer.of(), label: 'next' })).toMatchObject({ label: 'next' });
});

onThread('a killed process never hears of its job', async ({ host: { work }, kill, wait }) => {
  let settled = false;
  void work.run(reverse, { bytes: Buffer.of(), label: '' }).finally(() => (settled = true));
  kill();
  await wait(100);
  expect(settled).toBe(false);
});
