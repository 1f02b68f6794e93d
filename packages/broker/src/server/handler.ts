import type { Api, Call, Reply, RequestOf, Service } from '@lograft/protocol';
import type { Screen, TopicFilter } from '../access/screen.ts';

type Handle<A extends Api> = (
  request: RequestOf<A>,
  call: Call,
  isVisible: TopicFilter,
) => Reply<A> | Promise<Reply<A>>;

/** A handler declares who may use it and never checks that: the dispatcher alone does. */
export interface Handler {
  readonly api: Api;
  readonly access:
    | { readonly kind: 'screened'; readonly screen: Screen<Api>; readonly isAlwaysRun?: true }
    | { readonly kind: 'privileged'; readonly refuse: (request: RequestOf<Api>) => Reply<Api> }
    | { readonly kind: 'peer' };
  readonly handle: Handle<Api>;
}

/** An API for clients. With ACLs off, its screen is not run. */
export function defineHandler<A extends Api>(api: A, screen: Screen<A>, handle: Handle<A>): Handler {
  return { api, access: { kind: 'screened', screen }, handle } as unknown as Handler;
}

/** An API for clients whose screen has rules that hold with ACLs off too. */
export function alwaysScreenedHandler<A extends Api>(api: A, screen: Screen<A>, handle: Handle<A>): Handler {
  return { api, access: { kind: 'screened', screen, isAlwaysRun: true }, handle } as unknown as Handler;
}

/**
 * An API with which an operator does a node's work, so it is guarded even with ACLs off, wherever callers are known.
 * Internal topics are visible to it only for those who may act as a node.
 */
export function privilegedHandler<A extends Api>(
  api: A,
  refuse: (request: RequestOf<A>) => Reply<A>,
  handle: Handle<A>,
): Handler {
  return { api, access: { kind: 'privileged', refuse }, handle } as Handler;
}

/** Mounts an API that nodes speak among themselves. */
export function peerHandler(service: Service): Handler {
  return {
    api: service.api,
    access: { kind: 'peer' },
    handle: (request, call) => service.handle(request, call),
  };
}
