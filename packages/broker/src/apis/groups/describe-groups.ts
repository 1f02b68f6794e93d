import { DescribeGroups, ErrorCode, errorFields } from '@lograft/protocol';
import { screenDescribeGroups } from '../../access/screens/groups.ts';
import { ALL_GROUP_OPERATIONS } from '../../cluster-description.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { type Context, forEachGroup } from './calls.ts';

/** Before this, a group that does not exist is described as dead, with no error. */
const FIRST_NOT_FOUND_VERSION = 6;

/** DescribeGroups shows the state and the members of classic groups. */
export function describeGroups({ groups }: Context): Handler {
  return defineHandler(DescribeGroups, screenDescribeGroups, async (request, call) => {
    const allowed = request.includeAuthorizedOperations ? { authorizedOperations: ALL_GROUP_OPERATIONS } : {};
    const described = await forEachGroup(request.groups, async (groupId) => {
      const outcome = await groups.describeClassic(groupId);
      if (!('ok' in outcome)) return { ...outcome, ...allowed };
      const isDead = outcome.error === 'GROUP_ID_NOT_FOUND';
      const blank = {
        groupId,
        groupState: isDead ? 'Dead' : '',
        protocolType: '',
        protocolData: '',
        members: [],
      };
      return isDead && call.version < FIRST_NOT_FOUND_VERSION
        ? { ...blank, ...allowed, errorCode: ErrorCode.NONE }
        : { ...blank, ...errorFields(outcome) };
    });
    return { groups: described };
  });
}
