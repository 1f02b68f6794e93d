// A login never reaches a handler. These answer a connection that has logged in already, or that needs no login.
import { type Api, ErrorCode, SaslAuthenticate, SaslHandshake } from '@lograft/protocol';
import type { Screen } from '../../access/screen.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';

function forAnybody<A extends Api>(): Screen<A> {
  return (request, _access, serve) => serve(request);
}

export function saslHandshake(): Handler {
  return defineHandler(SaslHandshake, forAnybody(), () => ({
    errorCode: ErrorCode.ILLEGAL_SASL_STATE,
    mechanisms: [],
  }));
}

export function saslAuthenticate(): Handler {
  return defineHandler(SaslAuthenticate, forAnybody(), () => ({
    errorCode: ErrorCode.ILLEGAL_SASL_STATE,
    errorMessage: 'No login is under way on this connection.',
    authBytes: Buffer.alloc(0),
  }));
}
