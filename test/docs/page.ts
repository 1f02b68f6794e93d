// The shell commands that a Markdown page gives, with the output that it shows for them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY_ROOT } from '../support/index.ts';

export interface Step {
  /** As in `docs/tour.md:12`. */
  readonly place: string;
  readonly script: string;
  /** The `text` block that comes next, if one does before the next step or heading. */
  shown?: string;
  /** Its fence says `sh eventually`: it changes nothing, and the cluster may need a moment to agree with it. */
  readonly isEventual: boolean;
}

const BLOCK_OR_HEADING = /^```(.*)\n([^]*?)^```$|^#+ .*$/gm;

export function stepsOf(path: string): Step[] {
  const page = readFileSync(join(REPOSITORY_ROOT, path), 'utf8');
  const steps: Step[] = [];
  let unanswered: Step | undefined;
  for (const { 1: info = '', 2: body = '', index } of page.matchAll(BLOCK_OR_HEADING)) {
    const [language, ...words] = info.split(' ');
    if (language === 'text' && unanswered !== undefined) unanswered.shown = body;
    unanswered = undefined;
    if (language !== 'sh') continue;
    const place = `${path}:${page.slice(0, index).split('\n').length}`;
    unanswered = { place, script: body, isEventual: words.includes('eventually') };
    steps.push(unanswered);
  }
  return steps;
}

/** Hides what differs from run to run, and how wide the gaps are. */
export function masked(output: string): string {
  return output
    .replaceAll(/TopicId: [\w-]{22}/g, 'TopicId: ID')
    .replaceAll(/\b(producerId|crc): \d+/g, '$1: N')
    .replaceAll(/\b1\d{12}\b/g, 'TIME')
    .split('\n')
    .map((line) => line.trim().replaceAll(/\s+/g, ' '))
    .join('\n')
    .trim();
}
