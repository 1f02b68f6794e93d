import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { freePort, output, Subprocess, temporaryDirectory } from '../../support/index.ts';
import { httpGet } from '../../support/metrics.ts';

export interface Found {
  readonly metric: Record<string, string>;
  readonly value: number;
}

/** A real Prometheus that runs until the test ends. Gives a function that evaluates a query. */
export async function startPrometheus(
  config: string,
  files: Record<string, string>,
): Promise<(query: string) => Promise<Found[]>> {
  const cwd = temporaryDirectory();
  for (const [name, text] of Object.entries({ ...files, 'prometheus.yml': config }))
    await writeFile(join(cwd, name), text);
  await output(['promtool', 'check', 'config', 'prometheus.yml'], { cwd });
  const address = `127.0.0.1:${await freePort()}`;
  const flags = [
    '--config.file=prometheus.yml',
    '--storage.tsdb.path=data',
    `--web.listen-address=${address}`,
  ];
  const prometheus = new Subprocess(['prometheus', ...flags], { cwd });
  onTestFinished(async () => {
    prometheus.signal('SIGKILL');
    await prometheus.ended;
  });
  await prometheus.line((line) => line.includes('Server is ready'));
  return async (query) => {
    const { status, body } = await httpGet(
      `http://${address}/api/v1/query?query=${encodeURIComponent(query)}`,
    );
    if (status !== 200) throw new Error(`${query}: ${body}`);
    const { result } = JSON.parse(body).data as {
      result: { metric: Found['metric']; value: [number, string] }[];
    };
    return result.map(({ metric, value }) => ({ metric, value: Number(value[1]) }));
  };
}
