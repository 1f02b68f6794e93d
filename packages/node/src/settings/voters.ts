import { hostname } from 'node:os';
import { type Endpoint, formatEndpoint } from '@lograft/host';
import { isLoopback, isWildcard, type Voter } from './addresses.ts';
import type { GivenSettings } from './given-settings.ts';
import { identity, quorum } from './honoured.ts';
import type { ListenerConfig } from './listeners.ts';

/**
 * The voters that this node is told of, which is none for one that joins a cluster through bootstrap servers.
 * `own` is the listener by which a controller takes part in the quorum.
 */
export function resolveVoters(
  given: GivenSettings,
  nodeId: number,
  own: ListenerConfig | undefined,
): Voter[] {
  const refuse = (sentence: string): Error =>
    given.contradiction([quorum.voters, quorum.bootstrapServers, identity.roles], sentence);
  const voters = given.value(quorum.voters);
  const servers = given.value(quorum.bootstrapServers);

  if (voters.length === 0) {
    if (own === undefined) {
      if (servers.length > 0) return [];
      throw refuse(
        'a node that is no controller needs controller.quorum.voters or controller.quorum.bootstrap.servers to find its cluster.',
      );
    }
    return servers.every((server) => reaches(server, own)) ? [{ nodeId, endpoint: own.advertised }] : [];
  }

  for (const [index, voter] of voters.entries()) {
    const address = formatEndpoint(voter.endpoint);
    if (isWildcard(voter.endpoint.host)) throw refuse(`nobody can dial voter ${voter.nodeId} at ${address}.`);
    for (const earlier of voters.slice(0, index)) {
      if (earlier.nodeId === voter.nodeId)
        throw refuse(`controller.quorum.voters lists node ${voter.nodeId} twice.`);
      if (formatEndpoint(earlier.endpoint) === address) {
        throw refuse(
          `controller.quorum.voters puts both node ${earlier.nodeId} and node ${voter.nodeId} at ${address}.`,
        );
      }
    }
  }
  const isListed = voters.some((voter) => voter.nodeId === nodeId);
  if (own !== undefined && !isListed) {
    throw refuse(
      `node ${nodeId} is a controller, but controller.quorum.voters does not list it. To join a cluster, it needs controller.quorum.bootstrap.servers instead.`,
    );
  }
  if (own === undefined && isListed) {
    throw refuse(`controller.quorum.voters lists node ${nodeId}, but its process.roles lacks controller.`);
  }
  return voters;
}

/** Judged by the text alone: a guess that went wrong would found a second cluster. */
function reaches({ host, port }: Endpoint, { bind, advertised }: ListenerConfig): boolean {
  if (host === advertised.host && port === advertised.port) return true;
  if (port !== bind.port) return false;
  if (isWildcard(bind.host)) return isLoopback(host) || host === hostname();
  return (
    host === bind.host ||
    (isLoopback(host) && isLoopback(bind.host) && [host, bind.host].includes('localhost'))
  );
}
