// The commands and programs that a Markdown page gives, with the output that it shows for them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY_ROOT } from '../support/index.ts';

export interface Step {
  /** As in `docs/tour.md:12`. */
  readonly place: string;
  /** The nearest one above it. */
  readonly heading: string;
  /** A `js` or `ts` step is a whole ES module. */
  readonly language: 'sh' | 'js' | 'ts';
  readonly script: string;
  /** The `text` block that comes next, if one does before the next step or heading. */
  shown?: string;
  /** Its fence says `eventually`: it changes nothing, and the cluster may need a moment to agree with it. */
  readonly isEventual: boolean;
  /** Its fence says `endless`: it is interrupted once it has printed what is shown. */
  readonly isEndless: boolean;
}

const BLOCK_OR_HEADING = /^```(.*)\n([^]*?)^```$|^#+ .*$/gm;
const LANGUAGES = { sh: 'sh', bash: 'sh', js: 'js', javascript: 'js', ts: 'ts', typescript: 'ts' } as const;

/** A block that begins with a comment such as `// set-up.ts` is no step, but a file of a user's project. */
const FILE_NAME = /^(?:\/\/|#) ([\w.-]+\.(?:[cm]?[jt]s|py))\n/;

export function pages(): string[] {
  return ['README.md', 'examples/README.md', ...filesIn('docs', '.md')];
}

export function filesIn(directory: string, suffix: string | RegExp): string[] {
  return readdirSync(join(REPOSITORY_ROOT, directory))
    .filter((name) => (typeof suffix === 'string' ? name.endsWith(suffix) : suffix.test(name)))
    .map((name) => `${directory}/${name}`);
}

/** Leaves out the shell blocks marked `unchecked`, and those that install, build or test, which are what brought us here. */
export function stepsOf(path: string): Step[] {
  const page = readFileSync(join(REPOSITORY_ROOT, path), 'utf8');
  const steps: Step[] = [];
  let unanswered: Step | undefined;
  let heading = '';
  for (const { 0: whole, 1: info = '', 2: body = '', index } of page.matchAll(BLOCK_OR_HEADING)) {
    if (whole.startsWith('#')) heading = whole.replace(/^#+ /, '');
    const [name = '', ...words] = info.split(' ');
    if (name === 'text' && unanswered !== undefined) unanswered.shown = body;
    unanswered = undefined;
    const language = LANGUAGES[name as keyof typeof LANGUAGES];
    if (language === undefined || FILE_NAME.test(body)) continue;
    if (language === 'sh' && (words.includes('unchecked') || /^(npm|git) /m.test(body))) continue;
    const place = `${path}:${page.slice(0, index).split('\n').length}`;
    const [isEventual, isEndless] = [words.includes('eventually'), words.includes('endless')];
    unanswered = { place, heading, language, script: body, isEventual, isEndless };
    steps.push(unanswered);
  }
  return steps;
}

/** The text of each file that a page gives, by name. `test/package/testing.test.ts` runs them. */
export function filesOf(path: string): [name: string, text: string][] {
  const page = readFileSync(join(REPOSITORY_ROOT, path), 'utf8');
  return [...page.matchAll(BLOCK_OR_HEADING)].flatMap(({ 2: body = '' }) => {
    const name = FILE_NAME.exec(body)?.[1];
    return name === undefined ? [] : [[name, body]];
  });
}

/** Hides what differs from run to run, and how wide the gaps are. */
export function masked(output: string): string {
  return (
    output
      // A page may leave out the count that `consume` prints on standard error.
      .replaceAll(/^Processed a total of \d+ messages\n/gm, '')
      .replaceAll(/(TopicId: |"(?:id|topicId)": ?")[\w-]{22}/g, '$1ID')
      .replaceAll(/\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/g, 'UUID')
      .replaceAll(/\b(producerId|crc): \d+/g, '$1: N')
      .replaceAll(/\b1\d{12}\b|\b\d{4}-\d\d-\d\dT[\d:.]+Z/g, 'TIME')
      .replaceAll(/ \d+\.\d[sm] /g, ' AGE ')
      .replaceAll(/(?<=voter \d+ at [\d.]+:)\d+/g, 'PORT')
      // A bookie's port and its space, and the order in which an ensemble was drawn.
      .replaceAll(/:\d+( .* R[WO] +\d+)(?: +[\d.]+ [kMGT]?B){4}$/gm, ':PORT$1 SPACE')
      .replaceAll(/(?<=ENSEMBLE\n0 +)[\d,]+/g, (ids) => ids.split(',').sort().join())
      .split('\n')
      .map((line) => line.trim().replaceAll(/\s+/g, ' '))
      .join('\n')
      .trim()
  );
}
