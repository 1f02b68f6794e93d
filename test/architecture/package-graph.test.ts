import { describe, expect, test } from 'vitest';
import { LAYERS } from './layers.ts';
import { importViolations, manifestViolations } from './package-graph.ts';
import { type Manifest, type Manifests, readManifests, readSources } from './repository.ts';
import { describeViolation, Source } from './source.ts';

test('every import follows the package graph', () => {
  const manifests = readManifests();
  const sources = ['packages', 'test', 'bench'].flatMap(readSources);
  expect(sources.map(({ path }) => path)).toContain('packages/host/src/node/index.ts');
  expect(sources.flatMap((source) => importViolations(source, manifests)).map(describeViolation)).toEqual([]);
}, 60_000);

test('every manifest follows the package graph', () => {
  expect(manifestViolations(readManifests())).toEqual([]);
});

describe('the rule', () => {
  // Each package declares nearly everything, so that no other rule hides behind that one.
  const declared = LAYERS.filter((name) => name !== 'faults' && name !== 'metadata');
  const manifest: Manifest = {
    exports: { '.': '', './node': '', './node/client': '' },
    dependencies: { zod: '*', ...Object.fromEntries(declared.map((name) => [`@lograft/${name}`, '*'])) },
  };
  const manifests: Manifests = {
    root: { dependencies: { snappy: '*' }, devDependencies: { vitest: '*' } },
    packages: {
      ...Object.fromEntries(LAYERS.map((name) => [name, manifest])),
      testing: { dependencies: { '@lograft/faults': '*' } },
    },
  };
  const judge = (path: string, code: string) =>
    importViolations(new Source(path, code), manifests).map(({ message }) => message);

  test.each([
    ['storage/src/a.ts', '@lograft/raft', 'raft does not come before storage'],
    ['storage/src/a.test.ts', '@lograft/raft', 'raft does not come before storage'],
    ['storage/src/a.ts', '@lograft/storage', 'storage does not come before storage'],
    ['broker/src/a.ts', '@lograft/controller', 'only node imports controller'],
    ['cli/src/a.ts', '@lograft/controller', 'only node imports controller'],
    ['client/src/a.ts', '@lograft/storage', 'client imports only host and protocol'],
    ['raft/src/a.ts', '@lograft/faults', 'only the edge and tests import faults'],
    ['raft/src/a.ts', '@lograft/host/node', 'only the edge and tests use the Node adapters'],
    ['host/src/index.ts', './node/index.ts', 'only the edge and tests use the Node adapters'],
    ['client/src/a.ts', '@lograft/host/node/client', 'only the edge and tests use the Node adapters'],
    ['client/src/a.ts', './node/host.ts', 'only the edge and tests use the Node adapters'],
    ['client/src/node/a.ts', '@lograft/host/node', 'only the edge and tests use the Node adapters'],
    ['raft/src/a.ts', '@lograft/storage/src/log.ts', '@lograft/storage/src/log.ts is not exported'],
    ['raft/src/a.ts', '@lograft/nothing', '@lograft/nothing is not exported'],
    ['broker/src/a.ts', '@lograft/metadata', 'broker does not declare @lograft/metadata'],
    ['cli/src/a.ts', '@lograft/faults', 'cli does not declare @lograft/faults'],
    ['raft/src/a.ts', 'snappy', 'raft does not declare snappy'],
    ['raft/src/a.ts', 'vitest', 'raft does not declare vitest'],
    ['raft/src/a.test.ts', '@scope/other/deep', 'raft does not declare @scope/other'],
    ['raft/src/a.ts', './a.fixture.ts', 'only tests import test code'],
    ['raft/src/a.ts', '../../host/src/disk.ts', 'packages/host/src/disk.ts crosses'],
    ['raft/src/a.test.ts', '../../../test/support/wait.ts', 'test/support/wait.ts crosses'],
  ])('refuses in %s an import of %s', (path, specifier, refusal) => {
    expect(judge(`packages/${path}`, `import '${specifier}'`)).toEqual([expect.stringContaining(refusal)]);
  });

  test.each([
    ['raft/src/a.ts', '@lograft/storage'],
    ['raft/src/deep/a.ts', '../b.ts'],
    ['raft/src/a.ts', 'zod/mini'],
    ['node/src/a.ts', '@lograft/controller'],
    ['cli/src/a.ts', '@lograft/host/node'],
    ['client/src/node/a.ts', '@lograft/host/node/client'],
    ['testing/src/a.ts', '@lograft/faults'],
    ['host/src/a.test.ts', '@lograft/faults'],
    ['client/src/a.fixture.ts', '@lograft/faults'],
    ['raft/src/a.test.ts', '@lograft/host/node'],
    ['raft/src/a.test.ts', './a.fixture.ts'],
    ['raft/src/a.test.ts', 'vitest'],
  ])('allows in %s an import of %s', (path, specifier) => {
    expect(judge(`packages/${path}`, `import '${specifier}'`)).toEqual([]);
  });

  test.each([
    "import type { A } from '@lograft/raft'",
    "export { a } from '@lograft/raft'",
    "export * from '@lograft/raft'",
    'await import(`@lograft/raft`)',
    "type A = import('@lograft/raft').A",
    "import raft = require('@lograft/raft')",
    "require('@lograft/raft')",
  ])('sees %s', (code) => {
    expect(judge('packages/storage/src/a.ts', code)).toEqual(['raft does not come before storage']);
  });

  test('refuses a computed import, and ignores comments and strings', () => {
    expect(judge('packages/cli/src/a.ts', 'import(name)')).toEqual(['a computed import cannot be checked']);
    expect(judge('packages/cli/src/a.ts', `// import 'x'\nconst text = "import 'x'"`)).toEqual([]);
  });

  test('lets code outside the packages reach any of them, but only through exports', () => {
    expect(judge('test/a.test.ts', "import '@lograft/controller'")).toEqual([]);
    expect(judge('test/a.test.ts', "import '@lograft/raft/src/core.ts'")).toHaveLength(1);
    expect(judge('test/a.test.ts', "import '../packages/raft/src/a.fixture.ts'")).toEqual([]);
    expect(judge('test/a.test.ts', "import '../packages/raft/src/core.ts'")).toHaveLength(1);
    expect(judge('bench/a.ts', "import '../packages/raft/src/core.ts'")).toHaveLength(1);
  });

  test('refuses a manifest that declares a forbidden package, or that has no layer', () => {
    const packages = {
      storage: { dependencies: { '@lograft/raft': '*' }, devDependencies: { '@lograft/faults': '*' } },
      raft: { dependencies: { '@lograft/faults': '*' } },
      stranger: {},
    };
    expect(manifestViolations({ root: {}, packages })).toEqual([
      'packages/storage/package.json: raft does not come before storage',
      'packages/raft/package.json: only the edge and tests import faults',
      'packages/stranger/package.json: stranger has no place among the layers',
    ]);
  });
});
