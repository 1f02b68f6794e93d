import { isBuiltin } from 'node:module';
import { posix } from 'node:path';
import { CLIENT_ENTRY, EDGE, isTestCode, LAYERS, NODE_ADAPTERS, packageOf } from './layers.ts';
import type { Manifests } from './repository.ts';
import type { Source, Violation } from './source.ts';

const SCOPE = '@lograft/';

export function importViolations(source: Source, manifests: Manifests): Violation[] {
  return source.imports().flatMap(({ node, specifier }) => {
    const refusal = refuseImport(source.path, specifier, manifests);
    return refusal === undefined ? [] : [source.violation(node, refusal)];
  });
}

/** A manifest may not declare what the package's code may not import. */
export function manifestViolations({ packages }: Manifests): string[] {
  return Object.entries(packages).flatMap(([owner, { dependencies = {}, devDependencies = {} }]) => {
    const refusals = LAYERS.includes(owner)
      ? Object.keys({ ...dependencies, ...devDependencies })
          .filter((name) => name.startsWith(SCOPE))
          .map((name) => refuseDependency(owner, name.slice(SCOPE.length), !(name in dependencies)))
      : [`${owner} has no place among the layers`];
    return refusals.flatMap((refusal) => (refusal ? [`packages/${owner}/package.json: ${refusal}`] : []));
  });
}

function refuseImport(path: string, specifier: string | undefined, manifests: Manifests): string | undefined {
  const owner = packageOf(path);
  if (specifier === undefined) return owner && 'a computed import cannot be checked';
  if (specifier.startsWith('.')) return refuseRelative(path, posix.join(posix.dirname(path), specifier));
  if (isBuiltin(specifier)) return undefined;

  const parts = specifier.split('/');
  const name = parts.splice(0, specifier.startsWith('@') ? 2 : 1).join('/');
  const target = name.startsWith(SCOPE) ? name.slice(SCOPE.length) : undefined;
  if (
    target !== undefined &&
    manifests.packages[target]?.exports?.[['.', ...parts].join('/')] === undefined
  ) {
    return `${specifier} is not exported`;
  }
  if (owner === undefined) return undefined;

  const inTest = isTestCode(path);
  const isClientBinding = specifier === `${SCOPE}host/node/client` && path.startsWith(CLIENT_ENTRY);
  if (parts[0] === 'node' && target !== undefined && !inTest && !EDGE.includes(owner) && !isClientBinding) {
    return 'only the edge and tests use the Node adapters';
  }
  if (target === 'faults' && inTest) return undefined;
  const { dependencies, devDependencies } = manifests.packages[owner] ?? {};
  const declared = {
    ...dependencies,
    ...(inTest && { ...devDependencies, ...manifests.root.devDependencies }),
  };
  return (
    (target && refuseDependency(owner, target, inTest)) ??
    (Object.hasOwn(declared, name) ? undefined : `${owner} does not declare ${name}`)
  );
}

function refuseRelative(path: string, target: string): string | undefined {
  // A declaration file may supply types that a library ships and does not export.
  if (path.endsWith('.d.ts') && target.startsWith('node_modules/')) return undefined;
  // Tests that cross packages may borrow a package's fixtures, which have no place in its exports.
  if (path.startsWith('test/') && isTestCode(target)) return undefined;
  if (packageOf(target) !== packageOf(path))
    return `a relative import of ${target} crosses a package's border`;
  if (packageOf(path) === undefined || isTestCode(path)) return undefined;
  if (isTestCode(target)) return 'only tests import test code';
  if ([NODE_ADAPTERS, CLIENT_ENTRY].some((folder) => target.startsWith(folder) && !path.startsWith(folder))) {
    return 'only the edge and tests use the Node adapters';
  }
  return undefined;
}

function refuseDependency(owner: string, target: string, inTest: boolean): string | undefined {
  if (target === 'faults') {
    return inTest || EDGE.includes(owner) ? undefined : 'only the edge and tests import faults';
  }
  if (!LAYERS.slice(0, Math.max(0, LAYERS.indexOf(owner))).includes(target)) {
    return `${target} does not come before ${owner}`;
  }
  if (target === 'controller' && owner !== 'node') return 'only node imports controller';
  if (owner === 'client' && target !== 'host' && target !== 'protocol') {
    return 'client imports only host and protocol';
  }
  return undefined;
}
