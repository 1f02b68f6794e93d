// A script runs once against one Apache Kafka broker and once against one Lograft broker, and the two
// transcripts must be equal. Each file in `scripts/`, or in `secured/` for brokers with ACLs on, exports `scripts`, a
// record of them by title.
//
//   npx vitest run --project interop differential -t 'words of a title'
//
// A script expects nothing itself. It must be deterministic, so it waits with `until` for whatever a broker
// does in the background, and takes the names of its topics and groups from `name`.
import {
  type Api,
  FindCoordinator,
  OffsetFetch,
  type RequestInput,
  type ResponseOf,
} from '@lograft/protocol';
import { expect } from 'vitest';
import type { Access } from '../support/access.ts';
import { createTopic, type TopicShape } from '../support/admin.ts';
import { type Cluster, waitFor } from '../support/index.ts';
import { ask, RawConnection, requestFrame } from '../support/raw-connection.ts';
import { Comparable } from './comparable.ts';

export { versionsOf } from '../../packages/protocol/src/schema/values.fixture.ts';

export type Script = (probe: Probe) => Promise<void>;

interface CallOptions<A extends Api> {
  /** Names the step in a difference. */
  about?: string;
  /** Edits a copy of the reply before it is compared, to take out what is no broker's to promise. */
  mask?: (reply: ResponseOf<A>) => void;
  /** A difference that docs/kafka.md lists: what each broker's reply must show. Nothing else of it is compared. */
  departure?: { show: (reply: ResponseOf<A>) => unknown; kafka: unknown; lograft: unknown };
}

/** A script's hold on one of the two brokers. Each request has a connection of its own, so that any may wait. */
export class Probe {
  readonly transcript: { step: string; reply?: unknown }[] = [];
  /** As in `Fetch v12`. */
  readonly covered = new Set<string>();
  readonly #cluster: Cluster;
  readonly #prefix: string;
  readonly #comparable = new Comparable();
  #user: { access: Access; connection: RawConnection } | undefined;

  constructor(cluster: Cluster, title: string) {
    this.#cluster = cluster;
    this.#prefix = title.replaceAll(/\W+/g, '-').slice(0, 100);
  }

  /** A topic or group name that no other script uses. */
  name(suffix: string | number): string {
    return `${this.#prefix}-${suffix}`;
  }

  /** Sends a request, and records its reply in the order of the calls. */
  async call<A extends Api>(
    api: A,
    version: number,
    body: RequestInput<A>,
    { about, mask, departure }: CallOptions<A> = {},
  ): Promise<ResponseOf<A>> {
    const entry = this.#begin(api, version, about);
    const reply = await this.asUser(api, version, body);
    if (departure !== undefined) {
      const { product } = this.#cluster;
      expect(departure.show(reply), `${entry.step} on ${product}`).toEqual(departure[product]);
      return reply;
    }
    const copy = api.response.decode(api.response.encode(reply, version), version) as ResponseOf<A>;
    mask?.(copy);
    entry.reply = this.#comparable.of(api.response.fields, copy);
    return reply;
  }

  /** Sends a request, and records only whether the broker closes the connection instead of answering. */
  async closes<A extends Api>(api: A, version: number, body: RequestInput<A>, about?: string): Promise<void> {
    const entry = this.#begin(api, version, about);
    const connection = await RawConnection.open(this.#cluster.node(1).port, this.#user?.access);
    connection.write(requestFrame(api, version, body));
    entry.reply = (await connection.nextFrame()) === 'closed' ? 'closed' : 'answered';
    connection.close();
  }

  /** From now on, what is recorded comes from `User:CN=name`, on one connection. The rest still comes from a super user. */
  async actAs(name: string): Promise<void> {
    this.close();
    const access = this.#cluster.security.byCertificate(name);
    this.#user = { access, connection: await RawConnection.open(this.#cluster.node(1).port, access) };
  }

  close(): void {
    this.#user?.connection.close();
  }

  asUser<A extends Api>(api: A, version: number, body: RequestInput<A>): Promise<ResponseOf<A>> {
    return this.#user?.connection.call(api, version, body) ?? this.unrecorded(api, version, body);
  }

  unrecorded<A extends Api>(api: A, version: number, body: RequestInput<A>): Promise<ResponseOf<A>> {
    return ask(this.#cluster.node(1), api, version, body);
  }

  /** Repeats a request, unrecorded, until its reply `fits`. */
  until<A extends Api>(
    api: A,
    version: number,
    body: RequestInput<A>,
    fits: (reply: ResponseOf<A>) => boolean,
  ): Promise<ResponseOf<A>> {
    const what = `a fitting reply to ${api.name} from ${this.#cluster.product}`;
    return waitFor(what, () => this.unrecorded(api, version, body), { until: fits });
  }

  /** Makes a topic, unrecorded, with one partition unless told otherwise, and waits until it is served. */
  async topic(suffix: string | number, shape: TopicShape = {}): Promise<string> {
    const name = this.name(suffix);
    await createTopic(this.#cluster, name, { partitions: 1, ...shape });
    return name;
  }

  /** The same, once the group coordinators know it too. Kafka tells them last, but before it applies a later change. */
  async topicForGroups(suffix: string | number, shape?: TopicShape): Promise<string> {
    const name = await this.topic(suffix, shape);
    await createTopic(this.#cluster, `after-${name}`, { partitions: 1 });
    return name;
  }

  /** A group's name, once its coordinator has loaded. */
  async group(suffix: string | number): Promise<string> {
    const groupId = this.name(suffix);
    await this.until(FindCoordinator, 3, { key: groupId }, ({ errorCode }) => errorCode === 0);
    await this.until(OffsetFetch, 7, { groupId, topics: null }, ({ errorCode }) => errorCode === 0);
    return groupId;
  }

  #begin(api: Api, version: number, about: string | undefined): Probe['transcript'][number] {
    const label = `${api.name} v${version}`;
    const entry = {
      step: `${this.transcript.length + 1}. ${label}${about === undefined ? '' : `, ${about}`}`,
    };
    this.covered.add(label);
    this.transcript.push(entry);
    return entry;
  }
}
