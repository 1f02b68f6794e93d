// Reads `sasl.jaas.config` as Java's StreamTokenizer does. No fault quotes the text, which holds passwords.
import type { Account } from './mechanisms.ts';

const MODULES = ['PlainLoginModule', 'ScramLoginModule'];
const FLAGS = ['required', 'requisite', 'sufficient', 'optional'];
const USER_PREFIX = 'user_';
const ESCAPES: Readonly<Record<string, string>> = {
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};
const WORD = /[\w$.\u00a0-\uffff-]+/y;

export interface Jaas {
  readonly ok: true;
  /** From the options `username` and `password`. */
  readonly login: Account | undefined;
  /** The passwords that a listener takes by PLAIN, from the options `user_NAME`. */
  readonly users: ReadonlyMap<string, string>;
}

interface Fault {
  readonly ok: false;
  /** Completes a sentence that starts with the setting's name. */
  readonly fault: string;
}

/** A word or a quoted string is text; anything else is one character. */
type Token =
  | { readonly text: string; readonly mark?: never }
  | { readonly mark: string; readonly text?: never };

export function parseJaas(source: string): Jaas | Fault {
  const tokens = tokenize(source);
  if (!Array.isArray(tokens)) return tokens;
  const [module, flag] = tokens;
  if (!MODULES.includes(module?.text?.split('.').at(-1) ?? ''))
    return fault(`must start with Kafka's ${MODULES.join(' or ')}`);
  if (!FLAGS.includes(flag?.text?.toLowerCase() ?? ''))
    return fault('needs "required" after its login module');

  const options = new Map<string, string>();
  let next = 2;
  for (; next < tokens.length && tokens[next]?.mark !== ';'; next += 3) {
    const [name, equals, value] = tokens.slice(next, next + 3);
    if (name?.text === undefined || equals?.mark !== '=' || value?.text === undefined)
      return fault(`needs the form name="value" in its option number ${(next + 1) / 3}`);
    options.set(name.text, value.text);
  }
  if (next >= tokens.length) return fault('must end with a semicolon');
  if (next < tokens.length - 1) return fault('must have one login module, and nothing after its semicolon');
  return interpret(options);
}

function interpret(options: ReadonlyMap<string, string>): Jaas | Fault {
  if (options.get('tokenauth')?.toLowerCase() === 'true')
    return fault('asks for a delegation token, and those are not supported');
  const username = options.get('username');
  const password = options.get('password');
  if ((username !== undefined || password !== undefined) && !(username && password))
    return fault('needs both a username and a password, and neither may be empty');
  const users = [...options]
    .filter(([name]) => name.startsWith(USER_PREFIX))
    .map(([name, value]) => [name.slice(USER_PREFIX.length), value] as const);
  if (users.some(([name, value]) => name === '' || value === ''))
    return fault(`has a ${USER_PREFIX} option with an empty name or password`);
  return {
    ok: true,
    login: username && password ? { username, password } : undefined,
    users: new Map(users),
  };
}

function tokenize(source: string): Token[] | Fault {
  const tokens: Token[] = [];
  const word = new RegExp(WORD);
  const after = (end: string, from: number): number => {
    const found = source.indexOf(end, from);
    return found < 0 ? source.length : found + end.length;
  };
  for (let at = 0; at < source.length;) {
    const character = source.charAt(at);
    if (character <= ' ') at += 1;
    else if (source.startsWith('//', at)) at = after('\n', at);
    else if (source.startsWith('/*', at)) at = after('*/', at + 2);
    else if (character === '"' || character === "'") {
      let end = at + 1;
      while (end < source.length && source[end] !== character) end += source[end] === '\\' ? 2 : 1;
      if (end >= source.length) return fault('has a quotation mark that is never closed');
      tokens.push({ text: unescape(source.slice(at + 1, end)) });
      at = end + 1;
    } else {
      word.lastIndex = at;
      const text = word.exec(source)?.[0];
      tokens.push(text === undefined ? { mark: character } : { text });
      at += text?.length ?? 1;
    }
  }
  return tokens;
}

function unescape(quoted: string): string {
  return quoted.replace(
    /\\(?:([0-3][0-7]{2}|[0-7]{1,2})|(.))/gs,
    (_, octal: string | undefined, other: string) =>
      octal === undefined ? (ESCAPES[other] ?? other) : String.fromCodePoint(parseInt(octal, 8)),
  );
}

function fault(text: string): Fault {
  return { ok: false, fault: text };
}
