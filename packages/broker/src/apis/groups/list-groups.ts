import { ErrorCode, ListGroups } from '@lograft/protocol';
import { screenListGroups } from '../../access/screens/groups.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import type { Context } from './calls.ts';

/** ListGroups names the groups that this broker coordinates. A client asks every broker. */
export function listGroups({ groups }: Context): Handler {
  return defineHandler(ListGroups, screenListGroups, async (request) => {
    const listed = await groups.list();
    if ('ok' in listed) return { errorCode: ErrorCode[listed.error], groups: [] };
    const hasState = filterOf(request.statesFilter);
    const hasType = filterOf(request.typesFilter);
    return {
      errorCode: ErrorCode.NONE,
      groups: listed.filter(({ groupState, groupType }) => hasState(groupState) && hasType(groupType)),
    };
  });
}

function filterOf(words: readonly string[]): (word: string | undefined) => boolean {
  const wanted = new Set(words.map((word) => word.trim().toLowerCase()));
  return (word = '') => wanted.size === 0 || wanted.has(word.toLowerCase());
}
