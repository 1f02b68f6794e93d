// Raft on the wire. Each message of the core is a request of its own API, whose empty response only shows that
// the connection works. The core's reply is a new request, so one that waits for a disk holds up nothing.
import {
  type Api,
  bool,
  bytes,
  defineApi,
  type Fields,
  FIRST_PRIVATE_KEY,
  int16,
  int32,
  int64,
  type RequestOf,
  type ResponseOf,
  string,
  struct,
} from '@lograft/protocol';
import type { Body } from './core/messages.ts';
import { endpoint, entries, identityFields, memberFields, members } from './tables.ts';

export const VERSION = 0;
const common = { versions: { min: VERSION, max: VERSION }, flexibleFrom: 0 };

const introduction = { member: struct(memberFields), mayVote: bool, clusterId: string.nullable() };

/**
 * Asks a node who it is, and who leads. Asking the leader is also how a learner joins.
 * Every release must serve this version, so that a node too old to understand anything else still learns why.
 */
export const Discover = defineApi({
  name: 'RaftDiscover',
  key: FIRST_PRIVATE_KEY,
  ...common,
  request: introduction,
  response: {
    ...introduction,
    founders: members,
    leaderId: int32,
    leaderEndpoint: endpoint,
    formatVersion: int16,
  },
});

export type Introduction = RequestOf<typeof Discover>;
export type Answer = ResponseOf<typeof Discover>;
export const NO_LEADER = { leaderId: -1, leaderEndpoint: { host: '', port: 0 } };

const envelope = { clusterId: string, from: struct(memberFields), to: struct(identityFields), term: int64 };

function messageApi<F extends Fields>(name: string, keyOffset: number, fields: F) {
  const request = { ...envelope, body: struct(fields) };
  return defineApi({ name, key: FIRST_PRIVATE_KEY + keyOffset, ...common, request, response: {} });
}

export const messageApis = {
  vote: messageApi('RaftVote', 1, { isPreVote: bool, isTransfer: bool, lastIndex: int64, lastTerm: int64 }),
  voteReply: messageApi('RaftVoteReply', 2, { isPreVote: bool, granted: bool }),
  append: messageApi('RaftAppend', 3, {
    previousIndex: int64,
    previousTerm: int64,
    commitIndex: int64,
    entries,
  }),
  accepted: messageApi('RaftAccepted', 4, { matchIndex: int64 }),
  rejected: messageApi('RaftRejected', 5, { previousIndex: int64, hintIndex: int64, hintTerm: int64 }),
  heartbeat: messageApi('RaftHeartbeat', 6, { commitIndex: int64, round: int64 }),
  heartbeatReply: messageApi('RaftHeartbeatReply', 7, { round: int64 }),
  chunk: messageApi('RaftChunk', 8, {
    lastIndex: int64,
    lastTerm: int64,
    voters: members,
    sizeBytes: int64,
    position: int64,
    bytes,
  }),
  chunkReply: messageApi('RaftChunkReply', 9, { lastIndex: int64, endPosition: int64, receivedBytes: int64 }),
  takeOver: messageApi('RaftTakeOver', 10, {}),
  resigned: messageApi('RaftResigned', 11, {}),
} satisfies Record<Body['kind'], Api>;

type Kind = keyof typeof messageApis;
export type MessageApi = (typeof messageApis)[Kind];
export type Envelope = Omit<RequestOf<MessageApi>, 'body'>;
type WireBody = { [K in Kind]: { kind: K } & RequestOf<(typeof messageApis)[K]>['body'] }[Kind];

/** The core's form of a request's body, with its own copy of any bytes. */
export function bodyOf(kind: string, request: RequestOf<MessageApi>): Body {
  const body = { kind, ...request.body } as WireBody;
  if (body.kind === 'chunk') body.bytes = Buffer.from(body.bytes);
  if (body.kind === 'append') for (const entry of body.entries) entry.command &&= Buffer.from(entry.command);
  return body;
}
