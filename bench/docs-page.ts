// Puts a run's figures into docs/benchmark.md, and its charts and samples into docs/benchmark/.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

export interface Section {
  /** Of the second level, without its marks. */
  readonly heading: string;
  readonly markdown: string;
  /** By name. */
  readonly files: Readonly<Record<string, string>>;
}

export function image(description: string, name: string): string {
  return `![${description}](benchmark/${name})`;
}

/** Replaces the section that has the heading, or adds it at the end. The rest of the page stays as it is. */
export async function writeSection(
  docsDirectory: string,
  { heading, markdown, files }: Section,
): Promise<void> {
  const path = join(docsDirectory, 'benchmark.md');
  const sections = (await readFile(path, 'utf8')).split(/^(?=## )/m).map((section) => section.trimEnd());
  const index = sections.findIndex((section) => section.split(/\r?\n/, 1)[0] === `## ${heading}`);
  sections[index === -1 ? sections.length : index] = `## ${heading}\n\n${markdown}`;
  for (const [name, content] of Object.entries(files)) {
    await mkdir(join(docsDirectory, 'benchmark'), { recursive: true });
    await writeFile(join(docsDirectory, 'benchmark', name), content);
  }
  await writeFile(path, `${sections.join('\n\n')}\n`);
}
