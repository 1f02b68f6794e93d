// A plan as people and programs see it.
import { size } from '../ledgers/size.ts';
import { counted } from '../progress.ts';
import { table } from '../report.ts';
import { bytesToCopy, type Layout, type Move, nameOf } from './plan/layout.ts';

const MAX_LISTED_MOVES = 20;

interface Load {
  readonly replicas: number;
  /** The partitions that prefer it as their leader. */
  readonly leaders: number;
}

export interface Preview {
  readonly moves: readonly Pick<Move, 'topic' | 'partition' | 'from' | 'to' | 'sizeBytes'>[];
  readonly brokers: readonly {
    readonly id: number;
    readonly rack: string | undefined;
    readonly isLive: boolean;
    readonly before: Load;
    readonly after: Load;
    readonly incomingBytes: number;
  }[];
}

export function previewOf({ brokers, partitions }: Layout, moves: readonly Move[]): Preview {
  const byName = new Map(moves.map((move) => [nameOf(move), move]));
  const before = partitions.map((each) => byName.get(nameOf(each))?.from ?? each.replicas);
  const after = partitions.map((each) => byName.get(nameOf(each))?.to ?? each.replicas);
  const loadOf = (id: number, assignment: readonly (readonly number[])[]): Load => ({
    replicas: assignment.filter((replicas) => replicas.includes(id)).length,
    leaders: assignment.filter(([leader]) => leader === id).length,
  });
  return {
    moves: moves.map(({ topic, partition, from, to, sizeBytes }) => ({
      topic,
      partition,
      from,
      to,
      sizeBytes,
    })),
    brokers: brokers.map(({ id, rack, isLive }) => ({
      id,
      rack,
      isLive,
      before: loadOf(id, before),
      after: loadOf(id, after),
      incomingBytes: bytesToCopy(moves, id),
    })),
  };
}

/** Each table is followed by an empty line. A plan with no moves has none. */
export function previewLines({ moves, brokers }: Preview): string[] {
  if (moves.length === 0) return [];
  const change = (before: number, after: number): string =>
    before === after ? `${before}` : `${before} -> ${after}`;
  const unlistedCount = moves.length - MAX_LISTED_MOVES;
  return [
    ...table([
      ['TOPIC', 'PARTITION', 'FROM', 'TO', 'SIZE'],
      ...moves
        .slice(0, MAX_LISTED_MOVES)
        .map(({ topic, partition, from, to, sizeBytes }) => [
          topic,
          partition,
          from.join(),
          to.join(),
          size(sizeBytes),
        ]),
    ]),
    ...(unlistedCount > 0 ? [`… and ${counted(unlistedCount, 'other')}, which --json lists.`] : []),
    '',
    ...table([
      ['BROKER', 'RACK', 'STATE', 'REPLICAS', 'LEADERS', 'GETS'],
      ...brokers.map(({ id, rack, isLive, before, after, incomingBytes }) => [
        id,
        rack,
        isLive ? 'up' : 'down',
        change(before.replicas, after.replicas),
        change(before.leaders, after.leaders),
        size(incomingBytes),
      ]),
    ]),
    '',
  ];
}
