import { readdir, readFile, statfs } from 'node:fs/promises';
import { arch, availableParallelism, cpus, release, tmpdir, totalmem, type } from 'node:os';
import { dirname, join } from 'node:path';
import { ensureKafka, type Product, REPOSITORY_ROOT, run } from '../test/support/index.ts';
import type { Load } from './load.ts';

export interface Environment extends Partial<Record<Product, string>> {
  readonly machine: string;
  readonly client: string;
}

export async function checkDiskSpace(neededBytes: number): Promise<void> {
  const { bavail, bsize } = await statfs(tmpdir());
  if (bavail * bsize >= neededBytes) return;
  throw new Error(
    `${tmpdir()} has less than ${Math.ceil(neededBytes / 1e9)} GB free. Set TMPDIR to another place.`,
  );
}

export async function describeEnvironment(load: Load, products: readonly Product[]): Promise<Environment> {
  return { ...(await describeBrokers(products)), client: await load.version() };
}

export async function describeBrokers(products: readonly Product[]): Promise<Omit<Environment, 'client'>> {
  const processor = `${availableParallelism()} cores of ${cpus()[0]?.model.trim() ?? 'an unknown processor'}`;
  return {
    machine: `${processor}, ${(totalmem() / 2 ** 30).toFixed(0)} GiB, ${type()} ${release()} ${arch()}`,
    lograft: products.includes('lograft') ? await describeLograft() : undefined,
    kafka: products.includes('kafka') ? await describeKafka() : undefined,
  };
}

export async function describeLograft(checkout = REPOSITORY_ROOT): Promise<string> {
  const { version } = JSON.parse(await readFile(join(checkout, 'package.json'), 'utf8')) as {
    version: string;
  };
  const git = await run(['git', 'describe', '--always', '--dirty'], { cwd: checkout });
  const commit = git.exitCode === 0 ? ` (${git.stdout.trim()})` : '';
  return `Lograft ${version}${commit} on Node ${process.versions.node}`;
}

async function describeKafka(): Promise<string> {
  const jars = await readdir(dirname(await ensureKafka()));
  const kafka = /kafka-clients-([\d.]+)\.jar/.exec(jars.join())?.[1];
  const java = /version "(.+?)"/.exec((await run(['java', '-version'])).stderr)?.[1];
  return `Apache Kafka ${kafka} on Java ${java}`;
}
