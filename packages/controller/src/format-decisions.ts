import type { AnnounceRelease, Image } from '@lograft/metadata';
import type { RequestOf } from '@lograft/protocol';
import { decided, type Decision } from './decision.ts';

export function noteRelease(
  { formats }: Image,
  { nodeId, release }: RequestOf<typeof AnnounceRelease>,
): Decision {
  const known = formats.releases.get(nodeId);
  const isKnown =
    known?.name === release.name &&
    known.minFormat === release.minFormat &&
    known.maxFormat === release.maxFormat;
  return decided(isKnown ? [] : [{ kind: 'nodeRelease', value: { nodeId, release } }]);
}

/**
 * The newest format version that every node of the cluster knows. One that is down counts, with what it ran last,
 * since it could not come back otherwise. So does this controller, whose own announcement may be out of date.
 */
export function commonFormat(image: Image, voters: readonly { readonly nodeId: number }[]): number {
  const { formats, brokers, ledgers } = image;
  const bookies = [...ledgers.bookies.values()].filter(
    ({ isLive, isDecommissioned }) => isLive || !isDecommissioned,
  );
  const nodeIds = [...voters.map(({ nodeId }) => nodeId), ...brokers.keys(), ...bookies.map(({ id }) => id)];
  return Math.min(formats.own.maxFormat, ...nodeIds.map((id) => formats.releases.get(id)?.maxFormat ?? 0));
}

export function raiseFormat(image: Image, voters: readonly { readonly nodeId: number }[]): Decision {
  const version = commonFormat(image, voters);
  return decided(version > image.formats.version ? [{ kind: 'formatVersion', value: { version } }] : []);
}
