import type { ClusterHealth, NodeDescription, QuorumMember } from '@lograft/client/node';
import { formatEndpoint } from '@lograft/host';
import { size } from '../ledgers/size.ts';
import { report, table } from '../report.ts';
import { withAdmin } from '../with-admin.ts';
import { problemLines } from './checks.ts';
import type { DescribeFlags } from './flags.ts';

export function describe(flags: DescribeFlags): Promise<void> {
  return withAdmin(flags, async (admin) => report(flags, await admin.describeHealth(), linesOf));
}

function linesOf({ clusterId, formatVersion, controller, nodes, quorum, problems }: ClusterHealth): string[] {
  const isController = ({ nodeId }: QuorumMember): boolean =>
    nodes.some(({ id, roles }) => id === nodeId && roles.includes('controller'));
  const sections = [
    table([
      ['Cluster:', clusterId],
      ['Controller:', controller ? `node ${controller.id}, in term ${controller.term}` : 'none'],
      ['Format version:', formatVersion],
    ]),
    table([['NODE', 'ROLES', 'ADDRESS', 'RACK', 'STATE', 'RELEASE', 'DISK', 'FREE'], ...nodes.map(nodeRow)]),
    controller === undefined
      ? []
      : table([
          ['CONTROLLER', 'STATUS', 'ADDRESS', 'DIRECTORY', 'LAG'],
          ...quorum
            .filter(isController)
            .map((member) => [
              member.nodeId,
              statusOf(member, controller.id),
              formatEndpoint(member),
              member.directoryId,
              member.lag,
            ]),
        ]),
    problemLines(problems),
  ];
  return sections.flatMap((lines) => (lines.length > 0 ? ['', ...lines] : [])).slice(1);
}

function nodeRow(node: NodeDescription): (string | number | undefined)[] {
  const { id, roles, rack, state, release, disk } = node;
  return [
    id,
    roles.join(','),
    formatEndpoint(node),
    rack,
    state,
    release,
    size(disk?.capacityBytes),
    size(disk?.freeBytes),
  ];
}

function statusOf({ nodeId, isVoter }: QuorumMember, leaderId: number): string {
  if (!isVoter) return 'observer';
  return nodeId === leaderId ? 'leader' : 'voter';
}
