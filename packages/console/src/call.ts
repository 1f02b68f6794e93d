import en from 'zod/v4/locales/en.js';
import * as z from 'zod/mini';
import type { Client } from './client.ts';
import type { CallName, Page, ReplyTo, RequestTo } from './contract.ts';
import { badInput } from './failure.ts';
import type { Faults } from './surroundings.ts';

const MAX_INT32 = 2 ** 31 - 1;
const MAX_SHOWN_FAULT_LENGTH = 300;
/** Given with each check, since zod's own setting would be shared with a program that embeds the node. */
const MESSAGES = { error: en().localeError };

interface Traits {
  /** A read-only console refuses it. */
  readonly isChange?: true;
  /** Its request may hold a record, or something for each partition. */
  readonly isLarge?: true;
}

export interface Call<Name extends CallName = CallName> extends Traits {
  run(body: unknown, client: Client, faults: Faults | undefined): Promise<ReplyTo<Name>>;
}

/** Some of the contract's calls. */
export type CallTable<Names extends CallName> = { readonly [Name in Names]: Call<Name> };

export function defineCall<Name extends CallName, Request>(
  _name: Name,
  schema: z.ZodMiniType<Request, RequestTo<Name>>,
  run: (request: Request, client: Client, faults: Faults | undefined) => Promise<ReplyTo<Name>>,
  traits: Traits = {},
): Call<Name> {
  return { ...traits, run: async (body, client, faults) => run(check(schema, body), client, faults) };
}

export function check<Value>(schema: z.ZodMiniType<Value>, given: unknown): Value {
  const result = z.safeParse(schema, given, MESSAGES);
  if (result.success) return result.data;
  const { path = [], message } = result.error.issues[0] ?? {};
  const subject = path.length === 0 ? 'The request' : `The request's ${path.join('.')}`;
  throw badInput(`${`${subject} is wrong. ${message}`.slice(0, MAX_SHOWN_FAULT_LENGTH)}.`);
}

export const integer = (min: number, max = MAX_INT32): z.ZodMiniInt => z.int().check(z.gte(min), z.lte(max));

/** As long as it fits the protocol's strings in any alphabet. */
export const text = z.string().check(z.maxLength(10_000));
export const name = text.check(z.minLength(1));
export const offset = integer(0, Number.MAX_SAFE_INTEGER);
export const place = { topic: name, partition: integer(0) };
export const limit = z._default(integer(1, 500), 50);
export const paging = { skip: z._default(integer(0), 0), limit };

export function pageOf<Item>(all: readonly Item[], wanted: { skip: number; limit: number }): Page<Item> {
  return { items: all.slice(wanted.skip, wanted.skip + wanted.limit), total: all.length };
}

/** The protocol's -1. */
export function ifKnown(figure: number | undefined): number | undefined {
  return figure === undefined || figure < 0 ? undefined : figure;
}
