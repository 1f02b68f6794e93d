import { int8, string, struct, structs, uuid } from '@lograft/protocol';
import { defineControllerApi, origin } from '../controller-apis.ts';
import { credentialFields } from './records.ts';

/** Names each user at most once. All of it happens or none, and for each `id` only once. */
export const AlterUsers = defineControllerApi(
  'AlterUsers',
  1035,
  {
    origin,
    id: uuid,
    deletions: structs({ name: string, mechanism: int8 }),
    upsertions: structs({ name: string, credential: struct(credentialFields) }),
  },
  {},
);

/** Makes a super user, unless the cluster has ever had a user. */
export const AddFirstUser = defineControllerApi(
  'AddFirstUser',
  1036,
  { name: string, credentials: structs(credentialFields) },
  {},
);
