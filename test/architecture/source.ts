import { type Node, parseSync, type Program, visitorKeys } from 'oxc-parser';

export interface Violation {
  readonly path: string;
  readonly line: number;
  readonly message: string;
}

export function describeViolation({ path, line, message }: Violation): string {
  return `${path}:${line}: ${message}`;
}

/** A node with the way to it. `key` is the property of the parent that holds it. */
export interface Place {
  readonly node: Node;
  readonly key: string;
  readonly parent: Place | undefined;
}

export function childrenOf(node: Node): [key: string, child: Node][] {
  const fields = node as unknown as Record<string, Node | (Node | null)[] | null | undefined>;
  return (visitorKeys[node.type] ?? []).flatMap((key) =>
    [fields[key]].flat().flatMap((child): [string, Node][] => (child ? [[key, child]] : [])),
  );
}

/** The value of a string literal, or of a template with nothing put into it. */
export function textOf(node: Node | undefined): string | undefined {
  if (node?.type === 'Literal') return typeof node.value === 'string' ? node.value : undefined;
  if (node?.type !== 'TemplateLiteral' || node.expressions.length > 0) return undefined;
  return node.quasis[0]?.value.cooked ?? undefined;
}

/** A parsed file. Its path is from the root of the repository, joined with `/`. */
export class Source {
  readonly program: Program;
  readonly places: Place[] = [];

  constructor(
    readonly path: string,
    private readonly text: string,
  ) {
    const { program, errors } = parseSync(path, text);
    if (errors[0] !== undefined) throw new SyntaxError(`${path}: ${errors[0].message}`);
    this.program = program;
    const visit = (place: Place) => {
      this.places.push(place);
      for (const [key, node] of childrenOf(place.node)) visit({ node, key, parent: place });
    };
    visit({ node: program, key: '', parent: undefined });
  }

  /** Every way of naming another module, for a value or a type. A computed name has no `specifier`. */
  imports(): { node: Node; specifier: string | undefined }[] {
    return this.places.flatMap(({ node }) => {
      const named = moduleNamedBy(node);
      return named ? [{ node, specifier: textOf(named) }] : [];
    });
  }

  violation(node: Node, message: string): Violation {
    return { path: this.path, line: this.text.slice(0, node.start).split('\n').length, message };
  }
}

function moduleNamedBy(node: Node): Node | null | undefined {
  switch (node.type) {
    case 'ImportDeclaration':
    case 'ExportNamedDeclaration':
    case 'ExportAllDeclaration':
    case 'ImportExpression':
    case 'TSImportType':
      return node.source;
    case 'TSExternalModuleReference':
      return node.expression;
    case 'CallExpression':
      return node.callee.type === 'Identifier' && node.callee.name === 'require'
        ? node.arguments[0]
        : undefined;
    default:
      return undefined;
  }
}
