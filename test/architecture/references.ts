import type { Node } from 'oxc-parser';
import { childrenOf, type Place, type Source, textOf } from './source.ts';

/** Stands for a use that could reach any member of an object. */
export const ANY_MEMBER = '*';

const TYPE_KEYS = ['typeAnnotation', 'typeArguments', 'superTypeArguments', 'typeParameters', 'returnType'];
const TYPE_NODES = [
  'TSInterfaceDeclaration',
  'TSTypeAliasDeclaration',
  'TSClassImplements',
  'TSIndexSignature',
];
const CASTS = ['TSAsExpression', 'TSSatisfiesExpression', 'TSNonNullExpression', 'ParenthesizedExpression'];

interface Reference {
  readonly place: Place;
  readonly name: string;
  /** The node that declares the name, or undefined for a global. */
  readonly scope: Node | undefined;
}

/** Each use of a variable at run time, so that a local `fetch` is not taken for the global one. */
export function referencesIn(source: Source): Reference[] {
  const declared = new Map(source.places.map(({ node }) => [node, namesDeclaredBy(node)]));
  return source.places.flatMap((place) => {
    if (place.node.type !== 'Identifier' || isMereName(place) || isErased(place)) return [];
    const { name } = place.node;
    let scope = place.parent;
    while (scope !== undefined && !declared.get(scope.node)?.includes(name)) scope = scope.parent;
    return [{ place, name, scope: scope?.node }];
  });
}

/** The members of an object that one reference to it reads. */
export function membersRead({ node, key, parent }: Place): string[] {
  const user = parent?.node;
  if (parent !== undefined && CASTS.includes(parent.node.type)) return membersRead(parent);
  if (user?.type === 'MemberExpression' && key === 'object') return [keyName(user.property, user.computed)];
  if (user?.type === 'VariableDeclarator' && user.init === node && user.id.type === 'ObjectPattern') {
    return user.id.properties.map((part) =>
      part.type === 'Property' ? keyName(part.key, part.computed) : ANY_MEMBER,
    );
  }
  return [ANY_MEMBER];
}

export function keyName(key: Node, computed: boolean): string {
  return key.type === 'Identifier' && !computed ? key.name : (textOf(key) ?? ANY_MEMBER);
}

function isMereName({ key, parent }: Place): boolean {
  const owner = parent?.node;
  if (owner === undefined) return false;
  if (key === 'key' || key === 'property') return !('computed' in owner && owner.computed);
  if (key === 'local') return owner.type !== 'ExportSpecifier' || !exportsOwnValue(parent);
  return ['label', 'meta', 'imported', 'exported'].includes(key) || owner.type === 'TSEnumMember';
}

function exportsOwnValue(specifier: Place | undefined): boolean {
  const statement = specifier?.parent?.node;
  const isType = [specifier?.node, statement].some(
    (node) => node && 'exportKind' in node && node.exportKind === 'type',
  );
  return statement?.type === 'ExportNamedDeclaration' && statement.source === null && !isType;
}

function isErased({ node, key, parent }: Place): boolean {
  if (TYPE_KEYS.includes(key) || TYPE_NODES.includes(node.type) || isDeclaredOnly(node)) return true;
  return parent !== undefined && isErased(parent);
}

/** `declare const process` describes the global; it does not shadow it. */
function isDeclaredOnly(node: Node): boolean {
  if (node.type === 'TSDeclareFunction' || node.type === 'TSEmptyBodyFunctionExpression') return true;
  return 'declare' in node && node.declare === true;
}

function namesDeclaredBy(scope: Node): string[] {
  switch (scope.type) {
    case 'FunctionDeclaration':
    case 'FunctionExpression':
    case 'ArrowFunctionExpression':
      return [scope.id, ...scope.params].flatMap(namesBoundBy);
    case 'ClassExpression':
      return namesBoundBy(scope.id);
    case 'CatchClause':
      return namesBoundBy(scope.param);
    case 'SwitchStatement':
      return scope.cases.flatMap(({ consequent }) => consequent).flatMap(namesIntroducedBy);
    case 'ExportNamedDeclaration':
    case 'ExportDefaultDeclaration':
    case 'SwitchCase':
      return [];
    default:
      return childrenOf(scope).flatMap(([, child]) => namesIntroducedBy(child));
  }
}

function namesIntroducedBy(statement: Node | null): string[] {
  if (statement === null || isDeclaredOnly(statement)) return [];
  switch (statement.type) {
    case 'ImportDeclaration':
      return statement.specifiers.map(({ local }) => local.name);
    case 'ExportNamedDeclaration':
    case 'ExportDefaultDeclaration':
      return namesIntroducedBy(statement.declaration);
    case 'VariableDeclaration':
      return statement.declarations.flatMap(({ id }) => namesBoundBy(id));
    case 'FunctionDeclaration':
    case 'ClassDeclaration':
    case 'TSEnumDeclaration':
      return namesBoundBy(statement.id);
    default:
      return [];
  }
}

function namesBoundBy(pattern: Node | null | undefined): string[] {
  switch (pattern?.type) {
    case 'Identifier':
      return [pattern.name];
    case 'ObjectPattern':
      return pattern.properties.flatMap(namesBoundBy);
    case 'ArrayPattern':
      return pattern.elements.flatMap(namesBoundBy);
    case 'Property':
      return namesBoundBy(pattern.value);
    case 'AssignmentPattern':
      return namesBoundBy(pattern.left);
    case 'RestElement':
      return namesBoundBy(pattern.argument);
    case 'TSParameterProperty':
      return namesBoundBy(pattern.parameter);
    default:
      return [];
  }
}
