import { array, bytes, defineApi, int16, int64, string } from '../schema/index.ts';

/** After version 0 the tokens follow in bare frames; after version 1, in SaslAuthenticate. */
export const SaslHandshake = defineApi({
  name: 'SaslHandshake',
  key: 17,
  versions: { min: 0, max: 1 },
  flexibleFrom: Infinity,
  request: { mechanism: string },
  response: { errorCode: int16, mechanisms: array(string) },
});

export const SaslAuthenticate = defineApi({
  name: 'SaslAuthenticate',
  key: 36,
  versions: { min: 0, max: 2 },
  flexibleFrom: 2,
  request: { authBytes: bytes },
  response: {
    errorCode: int16,
    errorMessage: string.nullable(),
    authBytes: bytes,
    sessionLifetimeMs: int64.since(1),
  },
});
