// Faults that hit clients' next requests, on whichever broker those arrive.
import type { Handler } from '@lograft/broker';
import { quote, suggest } from '@lograft/metadata';
import { CLIENT_LISTENER } from '@lograft/node';
import {
  type Api,
  ErrorCode,
  type ErrorName,
  Metadata,
  ProtocolError,
  type ResponseInput,
} from '@lograft/protocol';
import { canFail, errorReply } from './error-reply.ts';

interface Fault {
  readonly api: Api;
  /** Without one, it is the reply that is dropped. */
  readonly error: ErrorName | undefined;
  count: number;
}

export class RequestFaults {
  readonly #apis = new Map<string, Api>();
  /** In the order in which they were planned. */
  #planned: Fault[] = [];

  dropReply(apiName: string, count: number): void {
    this.#planned.push({ api: this.#apiNamed(apiName), error: undefined, count });
  }

  fail(apiName: string, error: string, count: number): void {
    const api = this.#apiNamed(apiName);
    if (api !== Metadata && !canFail(api))
      throw new Error(`${api.name} cannot be given an error; its reply can be dropped.`);
    const names = Object.keys(ErrorCode).filter((name) => name !== 'NONE');
    if (!names.includes(error))
      throw new Error(`${quote(error)} is not a Kafka error that Lograft knows${suggest(error, names)}`);
    this.#planned.push({ api, error: error as ErrorName, count });
  }

  clear(): void {
    this.#planned = [];
  }

  describe(): string[] {
    return this.#planned.map(({ api, error, count }) => {
      const fate = error === undefined ? 'lose the reply' : `fail with ${error}`;
      return `${count === Infinity ? 'all' : `the next ${count} of the`} ${api.name} requests will ${fate}`;
    });
  }

  wrap(handler: Handler): Handler {
    // A login is over before any handler runs.
    if (handler.access.kind === 'peer' || handler.api.name.startsWith('Sasl')) return handler;
    this.#apis.set(handler.api.name, handler.api);
    return {
      ...handler,
      handle: (request, call, isVisible) => {
        const fault = call.caller.listenerName === CLIENT_LISTENER ? this.#take(handler.api) : undefined;
        if (fault === undefined) return handler.handle(request, call, isVisible);
        return strike(fault, request, async (passed) => handler.handle(passed, call, isVisible));
      },
    };
  }

  #apiNamed(name: string): Api {
    const api = this.#apis.get(name);
    if (api !== undefined) return api;
    throw new Error(
      `${quote(name)} is not a kind of request that a fault can hit${suggest(name, [...this.#apis.keys()])}`,
    );
  }

  #take(api: Api): Fault | undefined {
    const fault = this.#planned.find((each) => each.api === api);
    if (fault !== undefined && --fault.count === 0) this.#planned.splice(this.#planned.indexOf(fault), 1);
    return fault;
  }
}

type Request = Parameters<Handler['handle']>[0];
type Reply = Awaited<ReturnType<Handler['handle']>>;

/** A `ProtocolError` closes the connection. */
async function strike(
  { api, error }: Fault,
  request: Request,
  handle: (request: Request) => Promise<Reply>,
): Promise<Reply> {
  if (error === undefined) {
    await handle(request);
    throw new ProtocolError(`the test drops the reply to ${api.name}`);
  }
  // As in Kafka, that is the only way to tell a producer that wants no reply.
  if (request.acks === 0) throw new ProtocolError(`the test fails a produce with acks=0 with ${error}`);
  if (api !== Metadata) return errorReply(api, request, error);
  // A client that was told of no brokers would take the whole reply for broken.
  const reply = (await handle({ ...request, allowAutoTopicCreation: false })) as ResponseInput<
    typeof Metadata
  >;
  return {
    ...reply,
    topics: reply.topics.map((topic) => ({ ...topic, errorCode: ErrorCode[error], partitions: [] })),
  };
}
