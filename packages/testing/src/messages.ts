// What passes between a test's thread and the clusters'. Each cluster has a port of its own.
import type { Broker, Cluster, ClusterOptions } from './types.ts';

/** The test's thread fills in the options that were left out. */
type Asked<Method, Leading extends unknown[] = []> = Method extends (
  ...args: infer Args
) => Promise<infer Result>
  ? (...args: [...Leading, ...Required<Args>]) => Result
  : never;

type Local = 'bootstrapServers' | 'brokers' | 'broker' | 'ca' | 'id' | 'address' | typeof Symbol.asyncDispose;

/** What a running cluster answers: the public methods, a broker's with its id first. */
export type Methods = {
  readonly [Name in Exclude<keyof Cluster, Local | 'heal' | 'reset' | 'stop'>]: Asked<Cluster[Name]>;
} & {
  readonly [Name in Exclude<keyof Broker, Local | 'heal'>]: Asked<Broker[Name], [id: number]>;
} & { readonly heal: (id?: number) => void };

export type Calls = Methods & {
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
