import { AddRaftVoter, RemoveRaftVoter } from '@lograft/protocol';
import { accepted } from '../client-error.ts';
import { checkOptions, required, type Rule, text, wholeNumber } from '../option-rules.ts';
import type { Calls } from './calls.ts';
import type { QuorumMember } from './cluster-types.ts';

type Voter = Pick<QuorumMember, 'nodeId' | 'directoryId'>;
type NewVoter = Voter & Pick<QuorumMember, 'host' | 'port'>;

const uuidText: Rule = {
  expected: 'an id of 22 characters, as describeHealth gives it',
  accepts: (value) => typeof value === 'string' && /^[\w-]{22}$/.test(value),
};
const voterRules = { nodeId: required(wholeNumber(0)), directoryId: required(uuidText) };

export async function addRaftVoter(calls: Calls, voter: NewVoter): Promise<void> {
  const { nodeId, directoryId, host, port } = { ...voter };
  const rules = { ...voterRules, host: required(text), port: required(wholeNumber(1, 65_535)) };
  checkOptions('addRaftVoter', { nodeId, directoryId, host, port }, rules);
  const request = {
    clusterId: null,
    timeoutMs: calls.brokerTimeoutMs,
    voterId: nodeId,
    voterDirectoryId: directoryId,
    listeners: [{ name: 'CONTROLLER', host, port }],
  };
  await calls.change(`add voter ${nodeId}`, async (controller) =>
    accepted(await controller.request(AddRaftVoter, request), `voter ${nodeId}`),
  );
}

export async function removeRaftVoter(calls: Calls, voter: Voter): Promise<void> {
  const { nodeId, directoryId } = { ...voter };
  checkOptions('removeRaftVoter', { nodeId, directoryId }, voterRules);
  const request = { clusterId: null, voterId: nodeId, voterDirectoryId: directoryId };
  await calls.change(`remove voter ${nodeId}`, async (controller) =>
    accepted(await controller.request(RemoveRaftVoter, request), `voter ${nodeId}`),
  );
}
