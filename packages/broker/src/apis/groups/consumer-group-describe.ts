import { ConsumerGroupDescribe, errorFields } from '@lograft/protocol';
import { screenConsumerGroupDescribe } from '../../access/screens/groups.ts';
import { ALL_GROUP_OPERATIONS } from '../../cluster-description.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { type Context, forEachGroup } from './calls.ts';

const BLANK = { groupState: '', groupEpoch: 0, assignmentEpoch: 0, assignorName: '', members: [] };

/** ConsumerGroupDescribe shows the state and the members of groups of the newer protocol. */
export function consumerGroupDescribe({ groups }: Context): Handler {
  return defineHandler(ConsumerGroupDescribe, screenConsumerGroupDescribe, async (request) => {
    const allowed = request.includeAuthorizedOperations ? { authorizedOperations: ALL_GROUP_OPERATIONS } : {};
    const described = await forEachGroup(request.groupIds, async (groupId) => {
      const outcome = await groups.describeConsumer(groupId);
      return 'ok' in outcome ? { ...BLANK, groupId, ...errorFields(outcome) } : { ...outcome, ...allowed };
    });
    return { groups: described };
  });
}
