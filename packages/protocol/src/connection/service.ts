import type { Api, RequestOf, ResponseInput } from '../schema/api.ts';

/** The connection that a request came on. The same object accompanies all its requests. */
export interface Caller {
  readonly listenerName: string;
  /** `User:` and the name that it has proved, or `User:ANONYMOUS`. It is settled before any request is served. */
  readonly principal: string;
  /** It logged in with this node's own credential, which the metadata does not vouch for: good for private APIs only. */
  readonly isPeerOnly: boolean;
  /** The IP address that it comes from. */
  readonly address: string;
  /** Calls back once the connection has closed, unless the returned function is called first. */
  onClose(callback: () => void): () => void;
}

/** One request that is being served. */
export interface Call {
  readonly version: number;
  readonly caller: Caller;
  /** Read from the request's frame when it is asked for, so only before `letNextStart`. */
  readonly clientId: string;
  /**
   * Says that the request has taken effect and only its reply is outstanding, so the connection's next request
   * may start if it is of the same API. From here on the request's byte fields are no longer valid.
   */
  letNextStart(): void;
  /** Calls back when the reply's bytes are no longer needed, whether or not they were sent. */
  afterReply(callback: () => void): void;
}

/** Undefined sends no reply. Throwing a ProtocolError closes the connection; any other throw stops the node. */
export type Reply<A extends Api> = ResponseInput<A> | undefined;

/** Serves one API. A request's byte fields are views of a reused frame, valid until `handle` has settled. */
export interface Service<A extends Api = Api> {
  readonly api: A;
  handle(request: RequestOf<A>, call: Call): Reply<A> | Promise<Reply<A>>;
}

export function defineService<A extends Api>(api: A, handle: Service<A>['handle']): Service {
  return { api, handle } as Service;
}
