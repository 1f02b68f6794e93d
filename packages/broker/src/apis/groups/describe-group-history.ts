import { DescribeGroupHistory, ErrorCode, errorFields } from '@lograft/protocol';
import { screenDescribeGroupHistory } from '../../access/screens/groups.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import type { Context } from './calls.ts';

/** DescribeGroupHistory is Lograft's own. It tells a group's recent rebalances, and what caused each. */
export function describeGroupHistory({ groups }: Context): Handler {
  return defineHandler(DescribeGroupHistory, screenDescribeGroupHistory, async ({ groupId }) => {
    const outcome = await groups.describeHistory(groupId);
    return 'ok' in outcome
      ? { ...errorFields(outcome), rebalances: [] }
      : { errorCode: ErrorCode.NONE, rebalances: outcome };
  });
}
