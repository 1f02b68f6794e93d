import { describe, expect, test } from 'vitest';
import { ambientViolations, runsUnderSimulation } from './ambient.ts';
import { readSources } from './repository.ts';
import { describeViolation, Source, type Violation } from './source.ts';

const EXCEPTIONS = [
  // Loads the library of regular expressions on first use, synchronously.
  { path: 'packages/coordinator/src/consumer/pattern.ts', message: 'uses node:module' },
  // The simulator's own wait for continuations to finish.
  { path: 'packages/faults/src/world.ts', message: 'uses setImmediate' },
  // Loads each compression library on first use, synchronously.
  { path: 'packages/protocol/src/records/codec-libraries.ts', message: 'uses node:module' },
  // Compiles the message tables to codecs.
  { path: 'packages/protocol/src/schema/compile.ts', message: 'uses Function' },
];

test('code that runs under simulation has no ambient I/O, time or randomness', () => {
  const sources = readSources('packages').filter(({ path }) => runsUnderSimulation(path));
  const violations = sources.flatMap(ambientViolations);
  const isExcepted = ({ path, message }: Violation) =>
    EXCEPTIONS.some((exception) => exception.path === path && exception.message === message);
  expect(violations.filter((violation) => !isExcepted(violation)).map(describeViolation)).toEqual([]);
  // Each exception covers exactly one use, so it can neither grow nor go stale.
  expect(violations).toMatchObject(EXCEPTIONS);
}, 60_000);

const judge = (code: string, path = 'packages/storage/src/log.ts') =>
  ambientViolations(new Source(path, code)).map(({ message }) => message);

describe('the rule', () => {
  test.each([
    ['setTimeout(() => {}, 1)', 'setTimeout'],
    ['const later = setInterval', 'setInterval'],
    ['const timers = { setImmediate }', 'setImmediate'],
    ['process.nextTick(() => {})', 'process'],
    ['declare const process: { pid: number }; process.pid', 'process'],
    ['{ const process = 1; } process.exit()', 'process'],
    ['const read = (key = process.env.KEY) => key', 'process'],
    ['class A { [process.title]() {} }', 'process'],
    ['console.log(1)', 'console'],
    ['Date.now()', 'Date'],
    ['(new Date() as object)', 'Date'],
    ['`${performance.now()}`', 'performance'],
    ['crypto.randomUUID()', 'crypto'],
    ['fetch("x")', 'fetch'],
    ['globalThis.setTimeout', 'globalThis'],
    ['new Function("return Date")', 'Function'],
    ['new WeakRef({})', 'WeakRef'],
    ['new FinalizationRegistry(() => {})', 'FinalizationRegistry'],
    ['Math.random()', 'Math.random'],
    ['Math["random"]()', 'Math.random'],
    ['const { floor, random: draw } = Math', 'Math.random'],
    ['const math = Math', 'Math.*'],
    ['AbortSignal.timeout(1)', 'AbortSignal.timeout'],
    ['WebAssembly.instantiate(Buffer.of())', 'WebAssembly.instantiate'],
    ['await import("./other.ts")', 'a dynamic import'],
    ['import { open } from "node:fs/promises"', 'node:fs/promises'],
    ['import fs from "fs"', 'fs'],
    ['import "node:net"', 'node:net'],
    ['import { Readable } from "node:stream"', 'node:stream'],
    ['import { join } from "node:path"', 'node:path'],
    ['import { Worker } from "node:worker_threads"', 'node:worker_threads'],
    ['export { setTimeout } from "node:timers/promises"', 'node:timers/promises'],
    ['import { pino } from "pino"', 'pino'],
    ['import { createHash, randomBytes as bytes } from "node:crypto"', 'node:crypto.randomBytes'],
    ['import { pbkdf2 } from "node:crypto"', 'node:crypto.pbkdf2'],
    ['import { gzip } from "node:zlib"', 'node:zlib.gzip'],
    ['import zlib from "node:zlib"; zlib.createGzip()', 'node:zlib.createGzip'],
    ['import * as zlib from "node:zlib"; const { gzip } = zlib as never', 'node:zlib.gzip'],
    ['import * as zlib from "node:zlib"; export { zlib }', 'node:zlib.*'],
    ['export * from "node:zlib"', 'node:zlib.*'],
    ['import { uncompress } from "snappy"', 'snappy.uncompress'],
    ['import { LRUCache } from "lru-cache"; new LRUCache({ max: 1, ttl: 5 })', "lru-cache's ttl"],
    ['import { LRUCache } from "lru-cache"; new LRUCache({ max: 1 }).ttl = 5', "lru-cache's ttl"],
  ])('refuses %s', (code, used) => {
    expect(judge(code)).toEqual([`uses ${used}`]);
  });

  test.each(['let count = 0', 'export var count = 0'])('refuses %s', (code) => {
    expect(judge(code)).toEqual(['keeps a variable at module level']);
  });

  test.each([
    '// Date.now()\nconst text = "setTimeout(process.exit)"',
    'export function fetch() {} fetch()',
    'import { fetch } from "./fetch.ts"; export { fetch }',
    'const run = ({ a: [process], ...console }, Date = 1) => [process, console, Date]',
    'class A { constructor(readonly process: object) { process.toString(); } console = 1; fetch() {} }',
    'for (const fetch of []) fetch(); try {} catch (process) { process; }',
    'const host = { process: 1 }; host.process; rows: for (;;) break rows',
    'interface A { at: Date } type B = typeof process; export type { A }; const f = (at: Date): Date => at',
    'import type { Socket } from "node:net"',
    'import { gunzipSync, type Gzip } from "node:zlib"',
    'import * as zlib from "node:zlib"; zlib.gzipSync(""); const { zstdCompressSync } = zlib as never',
    'import { LRUCache } from "lru-cache"; new LRUCache({ max: Math.max(1, 2) })',
  ])('allows %s', (code) => {
    expect(judge(code)).toEqual([]);
  });

  test.each([
    ['packages/host/src/clock.ts', true],
    ['packages/faults/src/clock.ts', true],
    ['packages/protocol/src/index.ts', true],
    ['packages/client/src/producer.ts', true],
    ['packages/brand-new/src/index.ts', true],
    ['packages/host/src/node/node-clock.ts', false],
    ['packages/client/src/node/index.ts', false],
    ['packages/raft/src/core.test.ts', false],
    ['packages/raft/src/cluster.fixture.ts', false],
    ['packages/cli/src/main.ts', false],
  ])('applies to %s: %s', (path, applies) => {
    expect(judge('Date.now()', path)).toEqual(applies ? ['uses Date'] : []);
  });

  test('names the file and the line', () => {
    const source = new Source('packages/raft/src/core.ts', '// Résumé…………………………\nDate.now();\n\n\n');
    expect(ambientViolations(source).map(describeViolation)).toEqual([
      'packages/raft/src/core.ts:2: uses Date',
    ]);
  });
});
