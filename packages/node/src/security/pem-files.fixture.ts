import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parseNodeConfig } from '../settings/index.ts';

/** Gives a function that writes a file, in a directory that lasts for one test, and returns its path. */
export function fileWriter() {
  const directory = mkdtempSync(join(tmpdir(), 'lograft-pem-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return (name: string, contents: string | Uint8Array) => {
    writeFileSync(join(directory, name), contents);
    return join(directory, name);
  };
}

/** A node with the listeners SSL and CONTROLLER, which is plaintext, unless `settings` say otherwise. */
export function configWith(settings: Record<string, string>) {
  const all = {
    'node.id': '1',
    listeners: 'SSL://localhost:1,CONTROLLER://localhost:2',
    'listener.security.protocol.map': 'CONTROLLER:PLAINTEXT',
    ...settings,
  };
  return parseNodeConfig(Object.entries(all).map(([key, value]) => ({ key, value, origin: 'f' })));
}
