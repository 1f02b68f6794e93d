// A group's coordinator has its offsets, and asks each partition's leader what lies beyond them. No consumer takes part.
import {
  type Backlog,
  type BrokerContext,
  MeasureBacklogs,
  measureBacklogs,
  type Position,
} from '@lograft/broker';
import { Connection, isConnectionError, ZERO_UUID } from '@lograft/protocol';
import type { Pacer } from './pacer.ts';

const MAX_POSITIONS_PER_REQUEST = 5000;
/** For all that one leader is asked, and well within the 10 s that Prometheus waits by default. */
const TIMEOUT_MS = 4000;
const NOT_KNOWN = { knownOffset: -1, knownTimestamp: -1 };

/** Of one group in one topic, over the partitions for which it has committed an offset. */
export interface GroupLag {
  readonly group: string;
  readonly topic: string;
  /** Undefined if no partition's is known, as is `seconds`. */
  records: number | undefined;
  seconds: number | undefined;
  unknownPartitions: number;
}

interface Question {
  readonly lag: GroupLag;
  readonly leaderId: number;
  /** Under one leader epoch, the first unread record after an offset stays the same. */
  readonly key: string;
  readonly position: Position;
}

type Known = Pick<Position, 'knownOffset' | 'knownTimestamp'>;

export class LagMeter {
  /** From the last measurement, so that a group that stands still costs no further read of an old segment. */
  private known = new Map<string, Known>();

  constructor(
    private readonly broker: BrokerContext,
    private readonly pacer: Pacer,
  ) {}

  async measure(): Promise<GroupLag[]> {
    const lags = new Set<GroupLag>();
    const byLeader = new Map<number, Question[]>();
    for await (const slice of this.pacer.slices(this.questions())) {
      for (const question of slice) {
        lags.add(question.lag);
        const questions = byLeader.get(question.leaderId) ?? [];
        questions.push(question);
        byLeader.set(question.leaderId, questions);
      }
    }
    this.known = new Map();
    await Promise.all(Array.from(byLeader, ([leaderId, questions]) => this.ask(leaderId, questions)));
    return [...lags];
  }

  private *questions(): Generator<Question> {
    const { groups, cluster } = this.broker;
    for (const { groupId, offsets } of groups.current()) {
      for (const [name, commits] of Array.from(offsets.topics)) {
        const topic = cluster.image.topicNamed(name);
        const lag = {
          group: groupId,
          topic: name,
          records: undefined,
          seconds: undefined,
          unknownPartitions: 0,
        };
        for (const [index, { offset, topicId }] of commits) {
          const state = topic?.partitions[index];
          if (state === undefined || offset < 0 || (topicId !== ZERO_UUID && topicId !== state.topicId))
            continue;
          const key = `${state.topicId} ${index} ${state.leaderEpoch} ${offset}`;
          const known = this.known.get(key) ?? NOT_KNOWN;
          const position = { topicId: state.topicId, index, committedOffset: offset, ...known };
          lag.unknownPartitions++;
          yield { lag, leaderId: state.leader, key, position };
        }
      }
    }
  }

  /** What a leader does not answer in time stays unknown. */
  private async ask(leaderId: number, questions: readonly Question[]): Promise<void> {
    const { host, config, cluster } = this.broker;
    const leader = cluster.image.brokers.get(leaderId);
    if (leader === undefined) return;
    const deadlineMs = host.clock.monotonicMs() + TIMEOUT_MS;
    const remainingMs = (): number => deadlineMs - host.clock.monotonicMs();
    let connection: Connection | undefined;
    try {
      const options = { clientId: `node-${config.nodeId}`, connectTimeoutMs: TIMEOUT_MS };
      if (leaderId !== config.nodeId) connection = await Connection.open(host, leader.peerEndpoint, options);
      for (let first = 0; first < questions.length && remainingMs() > 0; first += MAX_POSITIONS_PER_REQUEST) {
        const asked = questions.slice(first, first + MAX_POSITIONS_PER_REQUEST);
        const positions = asked.map(({ position }) => position);
        const backlogs = connection
          ? (await connection.request(MeasureBacklogs, 0, { positions }, remainingMs())).backlogs
          : await measureBacklogs(this.broker, positions);
        for (const [at, question] of asked.entries()) this.add(question, backlogs[at]);
      }
    } catch (error) {
      if (!isConnectionError(error)) throw error;
    } finally {
      connection?.close();
    }
  }

  private add({ lag, key, position }: Question, backlog: Backlog | undefined): void {
    if (backlog === undefined || backlog.highWatermark < 0) return;
    lag.records = (lag.records ?? 0) + Math.max(0, backlog.highWatermark - position.committedOffset);
    if (backlog.firstUnread === null) return;
    const { offset, timestamp, isSettled } = backlog.firstUnread;
    if (isSettled) this.known.set(key, { knownOffset: offset, knownTimestamp: timestamp });
    // A record without a time has no age.
    if (offset >= 0 && timestamp < 0) return;
    const ageMs = offset < 0 ? 0 : this.broker.host.clock.wallMs() - timestamp;
    lag.seconds = Math.max(lag.seconds ?? 0, ageMs / 1000);
    lag.unknownPartitions--;
  }
}
