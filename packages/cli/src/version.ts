import { existsSync, readFileSync } from 'node:fs';

/** From the nearest manifest above this file that has one, as the bundle and the source lie at different depths. */
export function readVersion(): string {
  for (const up of ['../', '../../', '../../../']) {
    const manifest = new URL(`${up}package.json`, import.meta.url);
    if (!existsSync(manifest)) continue;
    const { version } = JSON.parse(readFileSync(manifest, 'utf8')) as { version?: string };
    if (version !== undefined) return version;
  }
  return 'unknown';
}
