// Code that runs under simulation gets I/O, time and randomness from its ports alone, or a seed would not
// replay. The lists say what is allowed, so whatever a later Node adds is refused until someone has judged it.
import type { Node } from 'oxc-parser';
import { CLIENT_ENTRY, EDGE, isTestCode, NODE_ADAPTERS, packageOf } from './layers.ts';
import { ANY_MEMBER, keyName, membersRead, referencesIn } from './references.ts';
import type { Source, Violation } from './source.ts';

type Allows = (member: string) => boolean;

const all: Allows = () => true;
const only =
  (...members: string[]): Allows =>
  (member) =>
    members.includes(member);
const allBut =
  (banned: string): Allows =>
  (member) =>
    member !== banned && member !== ANY_MEMBER;
const synchronous: Allows = (member) => member.endsWith('Sync');

const PURE_GLOBALS = `
  undefined NaN Infinity Object Array Boolean Number BigInt String Symbol RegExp JSON Reflect Proxy Promise
  Map Set WeakMap WeakSet Error AggregateError RangeError SyntaxError TypeError
  ArrayBuffer DataView Buffer Int8Array Uint8Array Int16Array Uint16Array Int32Array Uint32Array
  Float32Array Float64Array BigInt64Array BigUint64Array TextEncoder TextDecoder URL
  parseInt parseFloat structuredClone queueMicrotask AbortController`;

const GLOBALS = new Map<string, Allows>([
  ...PURE_GLOBALS.trim()
    .split(/\s+/)
    .map((name): [string, Allows] => [name, all]),
  ['Math', allBut('random')],
  ['AbortSignal', allBut('timeout')],
  ['WebAssembly', only('Module', 'Instance')],
]);

const MODULES = new Map<string, Allows>([
  ['node:buffer', only('Buffer', 'constants', 'isUtf8')],
  ['node:crypto', only('createHash', 'createHmac', 'pbkdf2Sync', 'timingSafeEqual')],
  ['node:zlib', (member) => synchronous(member) || member === 'crc32' || member === 'constants'],
  ['@node-rs/crc32', all],
  ['binary-parser', all],
  ['fastest-levenshtein', all],
  ['lru-cache', all],
  ['lz4-napi', synchronous],
  ['snappy', synchronous],
  ['zod', all],
  ['zod/mini', all],
]);

/** With these, lru-cache reads the real clock and sets real timers. */
const LRU_CLOCK_OPTIONS = ['ttl', 'ttlAutopurge', 'ttlResolution'];

export function runsUnderSimulation(path: string): boolean {
  const owner = packageOf(path);
  const isNodeBound = path.startsWith(NODE_ADAPTERS) || path.startsWith(CLIENT_ENTRY);
  return owner !== undefined && !EDGE.includes(owner) && !isTestCode(path) && !isNodeBound;
}

export function ambientViolations(source: Source): Violation[] {
  if (!runsUnderSimulation(source.path)) return [];
  return [
    ...usesOfVariables(source),
    ...usesOfModules(source),
    ...lruClockOptions(source),
    ...moduleState(source),
  ];
}

function* usesOfVariables(source: Source): Generator<Violation> {
  const namespaces = new Map<string, string>();
  for (const statement of source.program.body) {
    if (statement.type !== 'ImportDeclaration' || !isOutside(statement.source.value)) continue;
    for (const { type, local } of statement.specifiers) {
      if (type !== 'ImportSpecifier') namespaces.set(local.name, statement.source.value);
    }
  }
  for (const { place, name, scope } of referencesIn(source)) {
    const module = scope === source.program ? namespaces.get(name) : undefined;
    if (scope === undefined && !GLOBALS.has(name)) yield source.violation(place.node, `uses ${name}`);
    const allows = scope === undefined ? GLOBALS.get(name) : MODULES.get(module ?? '');
    for (const member of membersRead(place)) {
      if (allows?.(member) === false) yield source.violation(place.node, `uses ${module ?? name}.${member}`);
    }
  }
}

function* usesOfModules(source: Source): Generator<Violation> {
  for (const { node, specifier = '' } of source.imports()) {
    if (node.type === 'ImportExpression') yield source.violation(node, 'uses a dynamic import');
    if (node.type === 'ImportExpression' || !isOutside(specifier) || isTypeOnly(node)) continue;
    const allows = MODULES.get(specifier);
    if (allows === undefined) yield source.violation(node, `uses ${specifier}`);
    for (const member of membersImported(node)) {
      if (allows?.(member) === false) yield source.violation(node, `uses ${specifier}.${member}`);
    }
  }
}

function isOutside(specifier: string): boolean {
  return !specifier.startsWith('.') && !specifier.startsWith('@lograft/');
}

function isTypeOnly(node: Node): boolean {
  if ('importKind' in node) return node.importKind === 'type';
  return 'exportKind' in node ? node.exportKind === 'type' : node.type === 'TSImportType';
}

/** A namespace or default import names no member here: it is judged where it is used. */
function membersImported(node: Node): string[] {
  if (node.type !== 'ImportDeclaration' && node.type !== 'ExportNamedDeclaration') return [ANY_MEMBER];
  return node.specifiers.flatMap((specifier) => {
    if (isTypeOnly(specifier)) return [];
    if (specifier.type === 'ImportSpecifier') return [keyName(specifier.imported, false)];
    return specifier.type === 'ExportSpecifier' ? [keyName(specifier.local, false)] : [];
  });
}

function* lruClockOptions(source: Source): Generator<Violation> {
  if (!source.imports().some(({ specifier }) => specifier === 'lru-cache')) return;
  for (const { node } of source.places) {
    const name =
      node.type === 'Property'
        ? keyName(node.key, node.computed)
        : node.type === 'MemberExpression' && keyName(node.property, node.computed);
    if (name && LRU_CLOCK_OPTIONS.includes(name)) yield source.violation(node, `uses lru-cache's ${name}`);
  }
}

/** A simulated crash drops a process's objects, but not its modules. */
function* moduleState(source: Source): Generator<Violation> {
  for (const statement of source.program.body) {
    const declaration = statement.type === 'ExportNamedDeclaration' ? statement.declaration : statement;
    if (declaration?.type === 'VariableDeclaration' && declaration.kind !== 'const') {
      yield source.violation(statement, 'keeps a variable at module level');
    }
  }
}
