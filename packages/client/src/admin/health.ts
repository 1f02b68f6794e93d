import { DescribeHealth, ErrorCode, type ResponseOf } from '@lograft/protocol';
import { accepted, ClientError } from '../client-error.ts';
import { checkOptions, required, wholeNumber } from '../option-rules.ts';
import type { Calls } from './calls.ts';
import type { ClusterHealth, ClusterProblem } from './cluster-types.ts';

type Response = ResponseOf<typeof DescribeHealth>;

const NO_NODE = -1;

export async function describeHealth(calls: Calls): Promise<ClusterHealth> {
  const { clusterId, formatVersion, controller, nodes, departedNodeIds, quorum, problems } = await ask(
    calls,
    NO_NODE,
  );
  return {
    clusterId,
    formatVersion,
    controller: controller ?? undefined,
    nodes: nodes.map((node) => ({
      ...node,
      rack: node.rack ?? undefined,
      release: node.release ?? undefined,
      disk: node.disk ?? undefined,
    })),
    departedNodeIds,
    quorum: quorum.map((member) => ({ ...member, lag: member.lag < 0 ? undefined : member.lag })),
    problems,
  };
}

export async function findStopBlockers(calls: Calls, nodeId: number): Promise<ClusterProblem[]> {
  checkOptions('findStopBlockers', { nodeId }, { nodeId: required(wholeNumber(0)) });
  return (await ask(calls, nodeId)).stopBlockers;
}

/** A broker that finds no controller may be the one that is cut off, so then every broker is asked. */
function ask(calls: Calls, nodeIdToStop: number): Promise<Response> {
  const { cluster } = calls;
  const request = { nodeIdToStop };
  return calls.read("describe the cluster's health", async () => {
    const { brokers } = await cluster.metadata([]);
    const first = await cluster.askAny(DescribeHealth, request).catch(explainUnsupported);
    if (accepted(first, 'its health').controller !== null) return first;
    const answers = brokers.map(async ({ nodeId }) => {
      const broker = cluster.broker(nodeId);
      const answer = await broker.request(DescribeHealth, request, { timeoutMs: broker.promptTimeoutMs });
      return answer.controller === null && answer.errorCode === ErrorCode.NONE
        ? Promise.reject(answer)
        : answer;
    });
    return accepted(await Promise.any(answers).catch(() => first), 'its health');
  });
}

function explainUnsupported(cause: unknown): never {
  if (!(cause instanceof ClientError && cause.code === 'UNSUPPORTED_VERSION')) throw cause;
  throw new ClientError(cause.code, "This cluster cannot describe its health, which is Lograft's own API.", {
    cause,
  });
}
