// What passes between a test's thread and the clusters'. Each cluster has a port of its own.
import type { methods } from './thread/methods.ts';
import type { ClusterOptions } from './types.ts';

type Methods = typeof methods;

/** As the test's thread sees them. */
export type Calls = {
  readonly [Name in keyof Methods]: Methods[Name] extends (call: never, ...args: infer Args) => infer Result
    ? (...args: Args) => Awaited<Result>
    : never;
} & {
  start(options: ClusterOptions): Started;
  reset(): void;
  close(): void;
};

export interface Started {
  readonly addresses: readonly string[];
  readonly ca: string | undefined;
}

export interface Request {
  readonly id: number;
  readonly method: keyof Calls;
  readonly args: readonly unknown[];
}

export type Reply = { readonly id: number } & ({ readonly value: unknown } | { readonly failure: string });
