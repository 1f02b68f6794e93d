import { array, bool, bytes, int8, int32, type ReadStruct, string, structs, uuid } from '@lograft/protocol';

export const credentialFields = {
  mechanism: int8,
  iterations: int32,
  salt: bytes,
  storedKey: bytes,
  serverKey: bytes,
};

export const userFields = {
  name: string,
  /** New each time that the name is created, so that no login outlives a deletion. */
  id: uuid,
  isSuperUser: bool,
  /** At most one for each mechanism, the newest last. Without any, the user is deleted. */
  credentials: structs(credentialFields),
};

/** Written with a cluster's first user, and never again. */
export const decoyKeyFields = { key: bytes };

/** Requests that have been carried out. A late copy of one could otherwise bring back a deleted user. */
export const userChangesFields = { ids: array(uuid) };

export type ScramCredential = Readonly<ReadStruct<typeof credentialFields>>;
export type UserState = Readonly<ReadStruct<typeof userFields>>;
