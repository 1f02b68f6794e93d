import { array, bool, int16, int64, string, structs } from '@lograft/protocol';
import { defineControllerApi, origin } from '../controller-apis.ts';
import { aclFields } from './acl.ts';

/** It is stale if any ACL has been removed since `removedCount`, so a late copy never gives back a right that was taken. */
export const AddAcls = defineControllerApi(
  'AddAcls',
  1070,
  { origin, removedCount: int64, acls: structs(aclFields) },
  {
    isStale: bool.default(false),
    outcomes: structs({ errorCode: int16, errorMessage: string.nullable() }).default([]),
  },
);

export const RemoveAcls = defineControllerApi('RemoveAcls', 1071, { origin, ids: array(int64) }, {});
