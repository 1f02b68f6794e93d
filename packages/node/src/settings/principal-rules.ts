// `ssl.principal.mapping.rules`. A certificate's subject comes from outside, so the patterns run on RE2, which never
// backtracks. Few nodes have any, so the library loads on first use.
import { createRequire } from 'node:module';
import type * as Re2 from 're2js';

/** Gives the name that a subject maps to, if the rule matches all of it. */
export type PrincipalRule = (subject: string) => string | undefined;

const load = createRequire(import.meta.url);

const RULE = /\s*(?:DEFAULT|RULE:((?:\\.|[^\\/])*)\/((?:\\.|[^\\/])*)\/([LU]?))?\s*(?:,|$)/y;
/** In a replacement, as Java reads it: an escaped character, or a group by its number or name. */
const REFERENCE = /\\(.)|\$(\d+)|\$\{(\w+)\}/g;

/** Undefined if the text is not a list of rules, or a pattern is not RE2's. */
export function parsePrincipalRules(text: string): PrincipalRule[] | undefined {
  const rules: PrincipalRule[] = [];
  const reader = new RegExp(RULE);
  while (reader.lastIndex < text.length) {
    const [whole, pattern, replacement = '', casing] = reader.exec(text) ?? [];
    if (whole === undefined) return undefined;
    if (pattern !== undefined) {
      const rule = compile(pattern, replacement, casing);
      if (rule === undefined) return undefined;
      rules.push(rule);
    } else if (whole.includes('DEFAULT')) {
      rules.push((subject) => subject);
    }
  }
  return rules.length === 0 ? undefined : rules;
}

/** By the first rule that matches. An empty name would be shared by all who get it, and so is none. */
export function principalOf(rules: readonly PrincipalRule[], subject: string): string | undefined {
  for (const rule of rules) {
    const name = rule(subject);
    if (name !== undefined) return name === '' ? undefined : `User:${name}`;
  }
  return undefined;
}

function compile(
  pattern: string,
  replacement: string,
  casing: string | undefined,
): PrincipalRule | undefined {
  const { RE2JS } = load('re2js') as typeof Re2;
  let compiled: Re2.RE2JS;
  try {
    compiled = RE2JS.compile(pattern);
  } catch {
    return undefined;
  }
  const groupNames = Object.keys(compiled.namedGroups());
  const references = [...replacement.matchAll(REFERENCE)];
  if (references.some(([, , , name]) => name !== undefined && !groupNames.includes(name))) return undefined;

  return (subject) => {
    if (!compiled.matches(subject)) return undefined;
    // As in Kafka, every match is then replaced, so `.*` gives the replacement twice: it also matches the end.
    const match = compiled.matcher(subject);
    let [name, position] = ['', 0];
    while (match.find()) {
      name += subject.slice(position, match.start()) + fillIn(replacement, match);
      position = match.end();
    }
    name += subject.slice(position);
    return casing === 'L' ? name.toLowerCase() : casing === 'U' ? name.toUpperCase() : name;
  };
}

function fillIn(replacement: string, match: Re2.Matcher): string {
  return replacement.replaceAll(REFERENCE, (whole, escaped?: string, digits = '', group?: string) => {
    if (escaped !== undefined) return escaped;
    if (group !== undefined) return match.group(group) ?? '';
    // The longest number that names a group does so. Kafka leaves a reference to none as it is.
    let index: string = digits.slice(0, 9);
    while (index !== '' && Number(index) > match.groupCount()) index = index.slice(0, -1);
    return index === '' ? whole : (match.group(Number(index)) ?? '') + digits.slice(index.length);
  });
}
