// The shape of a screen, and the parts from which most are put together.
import { DENIED, type Operation, type ResourceType, SyncMetadata } from '@lograft/metadata';
import {
  type Api,
  ErrorCode,
  type Refusal,
  type Reply,
  type RequestOf,
  type ResponseInput,
} from '@lograft/protocol';
import type { BrokerContext } from '../context.ts';
import type { Access } from './access.ts';

const CATCH_UP_MS = 1000;

/** Tells whether the caller may know of a topic that the request does not name. */
export type TopicFilter = (topic: string) => boolean;

/** Stands between a request and its handler while ACLs are on, and passes to `serve` only what the caller may do. */
export type Screen<A extends Api> = (
  request: RequestOf<A>,
  access: Access,
  serve: (request: RequestOf<A>, isVisible?: TopicFilter) => Promise<Reply<A>>,
) => Reply<A> | Promise<Reply<A>>;

type ItemOf<List> = List extends readonly (infer Item)[] ? Item : never;

export const codeOf = ({ error }: Refusal): number => ErrorCode[error];

/** For an API that needs one right on one resource, and is otherwise refused whole. */
export function onResource<A extends Api>(
  operation: Operation,
  type: ResourceType,
  nameOf: (request: RequestOf<A>) => string | undefined,
  refuse: (denial: Refusal, request: RequestOf<A>) => Reply<A>,
): Screen<A> {
  return (request, access, serve) =>
    access.may(operation, type, nameOf(request)) ? serve(request) : refuse(DENIED[type], request);
}

export function onCluster<A extends Api>(
  operation: Operation,
  refuse: (denial: Refusal, request: RequestOf<A>) => Reply<A>,
): Screen<A> {
  return onResource(operation, 'CLUSTER', () => undefined, refuse);
}

/**
 * For a request that is a list, and whose reply is just a list. `refuse` gives the reply's entry for an item that is
 * refused. The handler sees only the others, and does not run if all are refused.
 */
export function onEach<
  A extends Api,
  Asked extends keyof RequestOf<A>,
  Answered extends keyof ResponseInput<A>,
>(
  _api: A,
  asked: Asked,
  answered: Answered,
  refuse: (
    item: ItemOf<RequestOf<A>[Asked]>,
    access: Access,
  ) => ItemOf<ResponseInput<A>[Answered]> | undefined,
): Screen<A> {
  return async (request, access, serve) => {
    const items = request[asked] as ItemOf<RequestOf<A>[Asked]>[];
    const [allowed, refused] = access.split(items, (item) => refuse(item, access));
    if (refused.length === 0) return serve(request);
    const reply = allowed.length > 0 ? await serve({ ...request, [asked]: allowed }) : undefined;
    const served = (reply?.[answered] ?? []) as unknown[];
    return { ...reply, [answered]: [...served, ...refused] } as ResponseInput<A>;
  };
}

/** `inner` screens what `outer` lets through. */
export function both<A extends Api>(outer: Screen<A>, inner: Screen<A>): Screen<A> {
  return (request, access, serve) => outer(request, access, async (passed) => inner(passed, access, serve));
}

/** Takes out of a reply what the caller may not see. */
export function onReply<A extends Api>(
  redact: (reply: ResponseInput<A>, access: Access, request: RequestOf<A>) => ResponseInput<A>,
): Screen<A> {
  return async (request, access, serve) => {
    const reply = await serve(request);
    return reply && redact(reply, access, request);
  };
}

/**
 * For what Kafka screens on its controller: a right that was just granted through one broker counts at once on
 * every other. If this one cannot catch up it goes by what it has, and the controller still checks for itself.
 */
export function caughtUp<A extends Api>(
  { controller }: Pick<BrokerContext, 'controller'>,
  screen: Screen<A>,
): Screen<A> {
  return async (request, access, serve) => {
    await controller.call(SyncMetadata, {}, CATCH_UP_MS);
    return screen(request, access, serve);
  };
}
