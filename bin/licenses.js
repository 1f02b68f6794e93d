// The libraries that are bundled into dist/ do not arrive as packages of their own, so their licences go with it.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';

/** `inputs` are the paths of the bundled files. */
export function writeLicenses(target, inputs) {
  const directories = new Set(
    inputs.flatMap((input) => /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(input) ?? []),
  );
  writeFileSync(target, [...new Set([...directories].map(noticeOf))].sort().join('\n\n'));
}

function noticeOf(directory) {
  const read = (name) => readFileSync(path.join(directory, name), 'utf8');
  const { name, version, license } = JSON.parse(read('package.json'));
  const texts = readdirSync(directory)
    .filter((file) => /^(?:licen[cs]e|notice|copying)/i.test(file))
    .map((file) => read(file).trim());
  if (license === undefined && texts.length === 0) throw new Error(`${name} is bundled, and has no licence.`);
  return [`=== ${name} ${version} (${license ?? 'see below'}) ===`, ...texts].join('\n\n');
}
