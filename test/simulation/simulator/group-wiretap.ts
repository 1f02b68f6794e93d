// What a group's clients and its coordinator say to each other, read off the wire, so that no client is taken at its word.
import { OFFSETS_TOPIC } from '@lograft/coordinator';
import type { Host, Socket } from '@lograft/host';
import {
  type Api,
  BufferPool,
  ConsumerAssignment,
  ConsumerGroupHeartbeat,
  decodeRequest,
  decodeResponse,
  errorName,
  FRAME_PREFIX_BYTES,
  FrameReader,
  OffsetCommit,
  OffsetFetch,
  readRequestHeader,
  type RequestOf,
  type ResponseOf,
  SyncGroup,
} from '@lograft/protocol';
import type { Observer } from './observer.ts';

/** A member as the coordinator sees it. A static one is the same through its restarts. */
interface Speaker {
  readonly member: string;
  /** A generation, or a member epoch. */
  readonly epoch: number;
  readonly partition: string;
}

/** Times are counts of what the wiretap has heard. */
export interface Ownership extends Speaker {
  readonly toldAt: number;
  /** Epochs can be compared only within an era. */
  readonly era: number;
}

export interface OffsetWrite extends Speaker {
  readonly offset: number;
  readonly request: RequestOf<typeof OffsetCommit>;
  readonly sentAt: number;
  /** Infinity while the commit may yet take effect. */
  settledAt: number;
  error: string | undefined;
  /** When it was answered. */
  era: number | undefined;
}

export interface OffsetRead {
  readonly partition: string;
  readonly offset: number;
  readonly sentAt: number;
}

type Listener<A extends Api> = (request: RequestOf<A>, broker: string) => (response: ResponseOf<A>) => void;

/** The others, such as a timeout or a change of coordinator, leave the outcome open. */
const REFUSALS = /^(?:ILLEGAL_GEN|UNKNOWN_MEMBER|REBALANCE|FENCED|STALE|GROUP_ID)/;

/** The records of a classic group, and of one of the newer protocol. */
const GROUP_KEY_TYPES = [2, 3];

export class Wiretap {
  private now = 0;
  private eraCount = 0;
  private scannedOffset = 0;
  private readonly listeners = new Map<number, { api: Api; listen: Listener<never> }>();

  constructor(private readonly observer: Observer) {
    this.on(OffsetCommit, (request) => this.onCommit(request));
    this.on(OffsetFetch, (_request, broker) => this.onFetch(broker));
    this.on(SyncGroup, ({ memberId, groupInstanceId, generationId }) => {
      const { era } = this;
      return ({ errorCode, assignment }) => {
        if (errorCode !== 0 || assignment.length === 0 || era !== this.era) return;
        for (const { topic, partitions } of ConsumerAssignment.decode(assignment).assignedPartitions)
          this.grant(groupInstanceId ?? memberId, generationId, topic, partitions);
      };
    });
    this.on(ConsumerGroupHeartbeat, ({ memberId }) => {
      const { era } = this;
      return ({ memberEpoch, assignment }) => {
        if (assignment === null || era !== this.era) return;
        for (const { topicId, partitions } of assignment.topicPartitions) {
          const { topic } = observer.partitions.find(({ state }) => state.topicId === topicId)!;
          this.grant(memberId, memberEpoch, topic, partitions);
        }
      };
    });
  }

  /** How often the group has changed its kind. As in Kafka, an empty one then counts its epochs from the start. */
  private get era(): number {
    const { committed } = this.observer.partitions.find(({ topic }) => topic === OFFSETS_TOPIC)!;
    for (; this.scannedOffset < committed.length; this.scannedOffset++) {
      const { key = '', isTombstone } = committed[this.scannedOffset]!;
      if (isTombstone && GROUP_KEY_TYPES.includes(key.charCodeAt(1))) this.eraCount++;
    }
    return this.eraCount;
  }

  /** The same host, with all its connections tapped. */
  tap(host: Host): Host {
    const connect: Host['network']['connect'] = async (endpoint, ...rest) =>
      this.tapSocket(await host.network.connect(endpoint, ...rest), endpoint.host);
    return { ...host, network: { listen: (...all) => host.network.listen(...all), connect } };
  }

  private on<A extends Api>(api: A, listen: Listener<A>): void {
    this.listeners.set(api.key, { api, listen: listen as Listener<never> });
  }

  private tapSocket(socket: Socket, broker: string): Socket {
    const unanswered: (((frame: Buffer) => void) | undefined)[] = [];
    return {
      peer: socket.peer,
      pause: () => socket.pause(),
      resume: () => socket.resume(),
      close: () => socket.close(),
      write: (chunks, done) => {
        unanswered.push(this.hear(Buffer.concat(chunks).subarray(FRAME_PREFIX_BYTES), broker));
        socket.write(chunks, done);
      },
      read(reader) {
        const frames = new FrameReader(new BufferPool(0), 2 ** 30, ({ bytes }) =>
          unanswered.shift()?.(bytes),
        );
        socket.read({
          nextBuffer: () => undefined,
          onClose: (error) => reader.onClose(error),
          onBytes(bytes) {
            frames.onBytes(bytes);
            reader.onBytes(bytes);
          },
        });
      },
    };
  }

  private hear(frame: Buffer, broker: string) {
    const { apiKey, version } = readRequestHeader(frame);
    const { api, listen } = this.listeners.get(apiKey) ?? {};
    if (api === undefined) return undefined;
    const onResponse = listen!(decodeRequest(api, version, frame) as never, broker);
    return (answer: Buffer) => onResponse(decodeResponse(api, version, answer).body as never);
  }

  private grant(member: string, epoch: number, topic: string, partitions: readonly number[]): void {
    for (const index of partitions)
      this.observer.tell('onOwnership', {
        member,
        epoch,
        partition: `${topic}-${index}`,
        toldAt: ++this.now,
        era: this.era,
      });
  }

  private onCommit(request: RequestOf<typeof OffsetCommit>) {
    const writes = request.topics.flatMap(({ name, partitions }) =>
      partitions.map(({ partitionIndex, committedOffset }): OffsetWrite => ({
        member: request.groupInstanceId ?? request.memberId,
        epoch: request.generationIdOrMemberEpoch,
        partition: `${name}-${partitionIndex}`,
        offset: committedOffset,
        request,
        sentAt: ++this.now,
        settledAt: Infinity,
        error: undefined,
        era: undefined,
      })),
    );
    for (const write of writes) this.observer.tell('onOffsetSent', write);
    return ({ topics }: ResponseOf<typeof OffsetCommit>) => {
      for (const { name, partitions } of topics) {
        for (const { partitionIndex, errorCode } of partitions) {
          const write = writes.find(({ partition }) => partition === `${name}-${partitionIndex}`)!;
          const error = errorName(errorCode);
          if (error !== 'NONE' && !REFUSALS.test(error)) continue;
          Object.assign(write, { error, era: this.era, settledAt: ++this.now });
          this.observer.tell('onOffsetAnswered', write);
        }
      }
    };
  }

  /** As in Kafka, a deposed coordinator may answer from what it last knew. Only the newest is held to the truth. */
  private onFetch(broker: string) {
    const log = this.observer.partitions.find(({ topic }) => topic === OFFSETS_TOPIC)!;
    const { leader, leaderEpoch } = log.state;
    const sentAt = ++this.now;
    return ({ topics }: ResponseOf<typeof OffsetFetch>) => {
      if (broker !== `node${leader}` || log.state.leaderEpoch !== leaderEpoch) return;
      for (const { name, partitions } of topics) {
        for (const { partitionIndex, committedOffset: offset, errorCode } of partitions) {
          if (errorCode === 0)
            this.observer.tell('onOffsetRead', { partition: `${name}-${partitionIndex}`, offset, sentAt });
        }
      }
    };
  }
}
