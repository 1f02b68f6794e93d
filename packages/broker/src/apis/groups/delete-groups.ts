import { DeleteGroups, ErrorCode } from '@lograft/protocol';
import { screenDeleteGroups } from '../../access/screens/groups.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { type Context, forEachGroup } from './calls.ts';

/** DeleteGroups deletes groups that have no members, with their offsets. */
export function deleteGroups({ groups }: Context): Handler {
  return defineHandler(DeleteGroups, screenDeleteGroups, async ({ groupsNames }) => ({
    results: await forEachGroup(groupsNames, async (groupId) => ({
      groupId,
      errorCode: ErrorCode[await groups.delete(groupId)],
    })),
  }));
}
