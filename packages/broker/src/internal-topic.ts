import { occasionalWarning } from '@lograft/coordinator';
import { type Caller, type Refusal, refusal } from '@lograft/protocol';
import { createTopics, type Creating, naturalReplicationFactor } from './topic-creation.ts';

/** Long enough for a healthy controller. After it the client gets a retriable error, as it would from Kafka. */
const CREATE_WAIT_MS = 2000;

interface Shape {
  readonly topicPartitions: number;
  readonly topicReplicationFactor: number | undefined;
  readonly topicMinInsyncReplicas?: number | undefined;
  readonly topicSegmentBytes: number;
}

/** A coordinator's compacted topic, which is created when a client first needs it. */
export class InternalTopic {
  /** Shared by the requests that come meanwhile. */
  private creating: Promise<Refusal | undefined> | undefined;
  private readonly warn: (message: string) => void;

  constructor(
    private readonly context: Creating,
    readonly name: string,
    private readonly shape: Shape,
    private readonly fixedSettings: Readonly<Record<string, string>> = {},
  ) {
    this.warn = occasionalWarning(context.host);
  }

  private get exists(): boolean {
    return this.context.cluster.image.topicNamed(this.name) !== undefined;
  }

  ensure(caller: Caller): Promise<Refusal | undefined> | undefined {
    if (this.exists) return undefined;
    return (this.creating ??= this.create(caller).finally(() => (this.creating = undefined)));
  }

  private async create(caller: Caller): Promise<Refusal | undefined> {
    const { config, cluster } = this.context;
    const { topicPartitions, topicReplicationFactor, topicMinInsyncReplicas, topicSegmentBytes } = this.shape;
    const settings = {
      ...this.fixedSettings,
      'cleanup.policy': 'compact',
      'segment.bytes': topicSegmentBytes,
      'min.insync.replicas': topicMinInsyncReplicas,
    };
    const wanted = {
      name: this.name,
      numPartitions: topicPartitions,
      replicationFactor: topicReplicationFactor ?? naturalReplicationFactor(cluster.image, config),
      assignments: [],
      configs: Object.entries(settings).flatMap(([name, value]) =>
        value === undefined ? [] : { name, value: String(value) },
      ),
    };
    const options = { caller, timeoutMs: CREATE_WAIT_MS, validateOnly: false, isInternal: true };
    const [outcome] = await createTopics(this.context, [wanted], options);
    if (this.exists || outcome?.ok !== false) return undefined;
    const message = `${this.name} could not be created: ${outcome.message}`;
    this.warn(message);
    return refusal('COORDINATOR_NOT_AVAILABLE', message);
  }
}
