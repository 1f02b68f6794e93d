import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from './cache.ts';
import { output } from './subprocess.ts';

/** The path of the program in a Go module's directory, which is built on first use. */
export async function goProgram(name: string, source: string): Promise<string> {
  const program = process.platform === 'win32' ? `${name}.exe` : name;
  const files = (await readdir(source)).sort().map((file) => join(source, file));
  const built = await cached(name, files, async (directory) => {
    try {
      const command = ['go', 'build', '-buildvcs=false', '-o', join(directory, program)] as const;
      await output(command, { cwd: source, timeoutMs: 540_000 });
    } catch (cause) {
      throw new Error(`Could not build ${name}. This needs Go 1.26 or later, and its module proxy.`, {
        cause,
      });
    }
  });
  return join(built, program);
}
