#!/usr/bin/env node
import { existsSync } from 'node:fs';
import module from 'node:module';

const bundle = new URL('../dist/main.js', import.meta.url);
if (existsSync(bundle)) {
  // Node 22 and later can skip compiling the bundle on the next start.
  module.enableCompileCache?.();
  await import(bundle.href);
} else {
  console.error('Lograft is not built yet: run `npm run build` in its checkout.');
  process.exitCode = 1;
}
