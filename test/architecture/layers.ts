/** Lowest first. A package imports only those before it. */
export const LAYERS = [
  'host',
  'faults',
  'protocol',
  'storage',
  'raft',
  'metadata',
  'controller',
  'partition',
  'replication',
  'ledger',
  'coordinator',
  'broker',
  'client',
  'console',
  'node',
  'testing',
  'cli',
];

/** The packages that wire the rest to a real machine. All others run under simulation. */
export const EDGE = ['console', 'node', 'testing', 'cli'];

export const NODE_ADAPTERS = 'packages/host/src/node/';

/** Gives the client's classes the ports of a real machine. Like the edge, it does not run under simulation. */
export const CLIENT_ENTRY = 'packages/client/src/node/';

/** The package that holds a path, if any does. */
export function packageOf(path: string): string | undefined {
  const [top, name] = path.split('/');
  return top === 'packages' ? name : undefined;
}

export function isTestCode(path: string): boolean {
  return /\.(test|fixture)\.ts$/.test(path);
}
