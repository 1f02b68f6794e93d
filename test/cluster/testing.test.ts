// `lograft/testing`, as it is built. One file, so that its clusters share a thread as a user's do, and run side by side.
await import('./testing/data.suite.ts');
await import('./testing/broker-faults.suite.ts');
await import('./testing/request-faults.suite.ts');
await import('./testing/groups.suite.ts');
await import('./testing/time.suite.ts');
await import('./testing/security.suite.ts');
await import('./testing/rejections.suite.ts');
await import('./testing/life.suite.ts');
await import('./testing/storm.suite.ts');

export {};
