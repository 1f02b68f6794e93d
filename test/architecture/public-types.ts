// What a file of bundled declarations offers to its users: its exports, and the types that those lead to.
import type { Node } from 'oxc-parser';
import { childrenOf, Source } from './source.ts';

/** Without comments, and in the order of the names, so that only a change of the types changes it. */
export function publicTypes(text: string): string {
  const statements = new Source('types.d.ts', text).program.body;
  const exported = statements.flatMap((each) =>
    each.type === 'ExportNamedDeclaration' ? each.specifiers.flatMap(({ local }) => namesIn(local)) : [],
  );
  const printed = new Map<string, string>();
  const queue = new Set(exported);
  for (const name of queue) {
    for (const statement of statements.filter((each) => declaredName(each) === name)) {
      const hidden = hiddenMembers(statement, exported.includes(name));
      for (const used of namesIn(statement, hidden)) queue.add(used);
      const source = tidy(textWithout(text, statement, hidden));
      printed.set(name, `${printed.get(name) ?? ''}${exported.includes(name) ? 'export ' : ''}${source}\n`);
    }
  }
  return [...printed.keys()]
    .sort()
    .map((name) => printed.get(name))
    .join('\n');
}

function declaredName(statement: Node): string | undefined {
  const id = statement.type === 'VariableDeclaration' ? statement.declarations[0]?.id : statement['id'];
  return id?.name;
}

/** Users can reach neither a key that is our own symbol, nor the constructor of a class that is not exported. */
function hiddenMembers(statement: Node, isExported: boolean): Node[] {
  if (statement.type !== 'ClassDeclaration') return [];
  return statement.body.body.filter(
    (member) =>
      member['accessibility'] === 'private' ||
      (member['computed'] && member['key'].type === 'Identifier') ||
      (member['kind'] === 'constructor' && !isExported),
  );
}

function namesIn(node: Node, hidden: readonly Node[] = []): string[] {
  if (hidden.includes(node)) return [];
  const inner = childrenOf(node)
    .filter(([key]) => key !== 'key')
    .flatMap(([, child]) => namesIn(child, hidden));
  return node.type === 'Identifier' ? [node.name, ...inner] : inner;
}

function textWithout(text: string, { start, end }: Node, hidden: readonly Node[]): string {
  const starts = [start, ...hidden.map((member) => member.end)];
  return starts.map((from, index) => text.slice(from, hidden[index]?.start ?? end)).join('');
}

function tidy(source: string): string {
  return source.replaceAll(/\/\*\*[^]*?\*\//g, '').replaceAll(/\s*\n/g, '\n');
}
