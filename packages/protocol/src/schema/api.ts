import type { Fields, ReadStruct, WrittenStruct } from './field.ts';
import { Schema } from './schema.ts';

/** Keys from here on are Lograft's own. */
export const FIRST_OWN_KEY = 900;
/** Keys from here on are spoken only between nodes. */
export const FIRST_PRIVATE_KEY = 1000;

export interface VersionRange {
  readonly min: number;
  readonly max: number;
}

export interface Api<Request extends Fields = Fields, Response extends Fields = Fields> {
  readonly name: string;
  readonly key: number;
  readonly versions: VersionRange;
  readonly flexibleFrom: number;
  readonly request: Schema<Request>;
  readonly response: Schema<Response>;
}

/** `...Of` is a message as it is read; `...Input` is one to write, in which defaults may be left out. */
export type RequestOf<A extends Api> = ReadStruct<A['request']['fields']>;
export type RequestInput<A extends Api> = WrittenStruct<A['request']['fields']>;
export type ResponseOf<A extends Api> = ReadStruct<A['response']['fields']>;
export type ResponseInput<A extends Api> = WrittenStruct<A['response']['fields']>;

export function defineApi<Request extends Fields, Response extends Fields>(
  table: Omit<Api, 'request' | 'response'> & { request: Request; response: Response },
): Api<Request, Response> {
  return {
    ...table,
    request: new Schema(table.request, table.flexibleFrom),
    response: new Schema(table.response, table.flexibleFrom),
  };
}
