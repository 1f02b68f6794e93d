import { defineConfig } from 'vitest/config';

export default defineConfig(({ mode }) => {
  // `--mode full` widens the seeded tests and the interop matrix.
  const env = { LOGRAFT_TEST_FULL: mode === 'full' ? '1' : '' };
  // Projects that run side by side must agree on their number of workers.
  const inMemory = { env, maxWorkers: '100%', testTimeout: 120_000 };
  const realProcesses = { env, fileParallelism: false, testTimeout: 300_000, hookTimeout: 600_000 };
  return {
    test: {
      projects: [
        {
          test: {
            name: 'unit',
            include: [
              'packages/**/*.test.ts',
              'bench/*.test.ts',
              'test/{simulation,fuzz,upgrade}/**/*.test.ts',
            ],
            ...inMemory,
            // No module keeps state, and loading them all again for each file would take as long as the tests.
            isolate: false,
            unstubEnvs: true,
          },
        },
        { test: { name: 'architecture', include: ['test/architecture/**/*.test.ts'], ...inMemory } },
        {
          test: {
            name: 'cluster',
            include: ['test/{cluster,client}/**/*.test.ts', 'test/docs/{readme,tour}.test.ts'],
            exclude: mode === 'full' ? [] : ['test/cluster/ledger-failures.test.ts'],
            ...realProcesses,
          },
        },
        {
          test: {
            name: 'interop',
            include: ['test/{interop,package}/*.test.ts', 'test/docs/pages.test.ts'],
            exclude: mode === 'full' ? [] : ['test/interop/secure-pressure.test.ts'],
            ...realProcesses,
          },
        },
      ],
    },
  };
});
