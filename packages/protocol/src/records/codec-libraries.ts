/**
 * The one place that loads code at run time. Most nodes never meet most codecs, so each library costs its
 * start-up time and memory only once a batch needs it. Loading is synchronous and what is kept here has no
 * effect on any result, so simulated runs still replay.
 */
import { createRequire } from 'node:module';
import type * as Threads from 'node:worker_threads';
import type * as Lz4 from 'lz4-napi';
import type * as Snappy from 'snappy';
import { builtInZstd, wasmZstd, type ZstdEngine } from './zstd-engines.ts';

const load = createRequire(import.meta.url);

function once<Library>(create: () => Library): () => Library {
  let library: Library | undefined;
  return () => (library ??= create());
}

export const snappyLibrary = once(() => load('snappy') as typeof Snappy);

export const lz4Library = once(() => load('lz4-napi') as typeof Lz4);

export const zstdLibrary = once((): ZstdEngine => builtInZstd() ?? wasmZstd(readZstdBinary()));

/** Whatever is transferred through it is dropped. */
export const closedPort = once((): Threads.MessagePort => {
  const { port1 } = new (load('node:worker_threads') as typeof Threads).MessageChannel();
  port1.close();
  return port1;
});

function readZstdBinary(): Buffer {
  const { readFileSync } = load('node:fs') as { readFileSync: (path: string) => Buffer };
  return readFileSync(load.resolve('@bokuweb/zstd-wasm').replace(/index\.node\.js$/, 'zstd.wasm'));
}
