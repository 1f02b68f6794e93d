import type { Image } from '../image.ts';
import type { Quorums } from './records.ts';

const DEFAULT_ENSEMBLE_SIZE = 3;
const DEFAULT_ACK_QUORUM = 2;

/** As a topic's settings give them. */
export type ChosenQuorums = { readonly [Name in keyof Quorums]: number | undefined };

/**
 * How many bookies the cluster is meant to have: one that is down or late must not thin out new ledgers. A node
 * registers its bookie before its other roles, so only a voter that has not been heard of at all may yet be one.
 */
export function expectedBookieCount(image: Image, voters: readonly { readonly nodeId: number }[]): number {
  const { bookies } = image.ledgers;
  const unheard = voters.filter(
    ({ nodeId }) =>
      !bookies.has(nodeId) && !image.brokers.has(nodeId) && !image.isDedicatedController(nodeId),
  );
  return unheard.length + [...bookies.values()].filter(({ isDecommissioned }) => !isDecommissioned).length;
}

/** What is not chosen is 3, 3 and 2, or the nearest that fits the cluster and the numbers that are chosen. */
export function resolveQuorums(chosen: ChosenQuorums, bookieCount: number): Quorums {
  const natural = Math.max(1, Math.min(DEFAULT_ENSEMBLE_SIZE, bookieCount));
  const ensembleSize =
    chosen.ensembleSize ?? Math.max(natural, chosen.writeQuorum ?? 0, chosen.ackQuorum ?? 0);
  const writeQuorum =
    chosen.writeQuorum ?? Math.min(ensembleSize, Math.max(DEFAULT_ENSEMBLE_SIZE, chosen.ackQuorum ?? 0));
  return {
    ensembleSize,
    writeQuorum,
    ackQuorum: chosen.ackQuorum ?? Math.min(DEFAULT_ACK_QUORUM, writeQuorum),
  };
}

export function faultInQuorums({ ensembleSize, writeQuorum, ackQuorum }: Quorums): string | undefined {
  if (ensembleSize >= writeQuorum && writeQuorum >= ackQuorum && ackQuorum >= 1) return undefined;
  return (
    'ledger.ensemble.size ≥ ledger.write.quorum ≥ ledger.ack.quorum ≥ 1 must hold, ' +
    `and they are ${ensembleSize}, ${writeQuorum} and ${ackQuorum}.`
  );
}

/** The positions in the ensemble that an entry is written to. */
export function writeSet({ ensembleSize, writeQuorum }: Quorums, entryId: number): number[] {
  const positions: number[] = [];
  for (let copy = 0; copy < writeQuorum; copy += 1) positions.push((entryId + copy) % ensembleSize);
  return positions;
}

/** For each of the ensemble's write sets, how many of its positions pass the test. */
export function countByWriteSet(quorums: Quorums, passes: (position: number) => boolean): number[] {
  return Array.from(
    { length: quorums.ensembleSize },
    (_, first) => writeSet(quorums, first).filter(passes).length,
  );
}
