const PUNCTUATION = /["{}[\],:]/g;

/**
 * The text of a member's value, in a JSON object that is known to be valid.
 * Parsing it and writing it again would round a number such as a 64-bit id.
 */
export function memberText(json: string, name: string): string {
  let text = '';
  let depth = 0;
  let nameStart = 0;
  let valueStart = 0;
  PUNCTUATION.lastIndex = 0;
  for (let match; (match = PUNCTUATION.exec(json)) !== null;) {
    const { 0: sign, index } = match;
    if (sign === '"') PUNCTUATION.lastIndex = endOfString(json, index);
    else if (depth === 1 && sign === ':') valueStart = index + 1;
    else if (depth === 1 && (sign === ',' || sign === '}')) {
      // Of a name given twice the last counts, as for `JSON.parse`.
      if (JSON.parse(json.slice(nameStart, valueStart - 1)) === name) text = json.slice(valueStart, index);
      nameStart = index + 1;
    } else if (sign === '{' || sign === '[') {
      if (depth++ === 0) nameStart = index + 1;
    } else if (sign === '}' || sign === ']') depth--;
  }
  return text.trim();
}

function endOfString(json: string, start: number): number {
  let at = start + 1;
  while (json[at] !== '"') at += json[at] === '\\' ? 2 : 1;
  return at + 1;
}
