import { bytes, defineApi, int8, int16, int32, string, structs } from '../schema/index.ts';

export const DescribeUserScramCredentials = defineApi({
  name: 'DescribeUserScramCredentials',
  key: 50,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: {
    /** Null or empty asks for every user. */
    users: structs({ name: string }).nullable(),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    errorMessage: string.nullable(),
    results: structs({
      user: string,
      errorCode: int16,
      errorMessage: string.nullable(),
      credentialInfos: structs({ mechanism: int8, iterations: int32 }),
    }),
  },
});

export const AlterUserScramCredentials = defineApi({
  name: 'AlterUserScramCredentials',
  key: 51,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: {
    deletions: structs({ name: string, mechanism: int8 }),
    upsertions: structs({
      name: string,
      mechanism: int8,
      iterations: int32,
      salt: bytes,
      saltedPassword: bytes,
    }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    results: structs({ user: string, errorCode: int16, errorMessage: string.nullable() }),
  },
});
