// Lays JSON out by moving only its white space. Parsing and printing it would round big numbers and drop repeated keys.

/** Indentation grows with the square of the depth. */
const MAX_DEPTH = 24;
const MAX_LENGTH = 2 ** 22;

/** Undefined unless the text is an object or an array, and small and shallow enough to lay out. */
export function indentJson(text: string): string | undefined {
  if (text.length > MAX_LENGTH || !/^\s*[[{]/.test(text) || !isJson(text)) return undefined;
  const newLines = Array.from({ length: MAX_DEPTH + 1 }, (_, depth) => `\n${'  '.repeat(depth)}`);
  const pieces: (string | undefined)[] = [];
  const tokens = /[[{]\s*[\]}]|[[\]{},:"]|[^[\]{},:"\s]+/g;
  let depth = 0;
  for (let match = tokens.exec(text); match !== null; match = tokens.exec(text)) {
    const [token] = match;
    if (token === '"') {
      tokens.lastIndex = endOfString(text, match.index);
      pieces.push(text.slice(match.index, tokens.lastIndex));
    } else if (token === '{' || token === '[') {
      if (++depth > MAX_DEPTH) return undefined;
      pieces.push(token, newLines[depth]);
    } else if (token === '}' || token === ']') pieces.push(newLines[--depth], token);
    else if (token === ',') pieces.push(token, newLines[depth]);
    else pieces.push(token === ':' ? ': ' : token.replace(/\s+/, ''));
  }
  return pieces.join('');
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at + 1;
}
