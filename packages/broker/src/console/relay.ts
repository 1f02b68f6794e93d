// A console holds no password. Its node says who has signed in, and a broker then treats the request as that user's.
import {
  type Call,
  type Caller,
  ErrorCode,
  errorFields,
  ProtocolError,
  readClientId,
  readRequestHeader,
  refusal,
  Relay,
  defineService,
} from '@lograft/protocol';
import { RELAY_LISTENER } from '../locate.ts';
import type { Dispatcher } from '../server/dispatcher.ts';
import { type Handler, peerHandler } from '../server/handler.ts';

const UNTRUSTED = refusal(
  'CLUSTER_AUTHORIZATION_FAILED',
  'With ACLs on, the console needs an inter-broker listener that authenticates, or super.users=User:ANONYMOUS.',
);

/** `dispatcher` serves clients, and is not asked for until a console is opened. */
export function relayHandler(dispatcher: () => Dispatcher, mayVouch: (caller: Caller) => boolean): Handler {
  const service = defineService(Relay, async ({ principal, address, frame }, outer) => {
    if (!mayVouch(outer.caller)) return errorFields(UNTRUSTED);
    try {
      const header = readRequestHeader(frame);
      const call: Call = {
        version: header.version,
        caller: {
          listenerName: RELAY_LISTENER,
          principal,
          address,
          isPeerOnly: false,
          onClose: (callback) => outer.caller.onClose(callback),
        },
        clientId: readClientId(frame),
        letNextStart: () => {},
        afterReply: (callback) => outer.afterReply(callback),
      };
      return { errorCode: ErrorCode.NONE, frame: await dispatcher().dispatch(frame, header, call) };
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      return errorFields(refusal('INVALID_REQUEST', error.message));
    }
  });
  return peerHandler(service);
}
