// Whole RaftNodes on the machines of a simulated world, each behind a small frame server.
import assert from 'node:assert/strict';
import { World } from '@lograft/faults';
import type { Host, Listener, Socket } from '@lograft/host';
import {
  ApiVersions,
  BufferPool,
  type Call,
  decodeRequest,
  defineService,
  encodeResponse,
  FrameReader,
  type Lease,
  ProtocolError,
  readRequestHeader,
  type Service,
} from '@lograft/protocol';
import { type RaftOptions, RaftNode } from './index.ts';

export const DIRECTORY = '/data/__cluster_metadata';
export const ELECTION_TIMEOUT_MS = 750;

function serve(host: Host, socket: Socket, raftServices: readonly Service[]) {
  const services = [...raftServices, defineService(ApiVersions, () => ({ errorCode: 0, apiKeys: [] }))];
  let served = Promise.resolve();
  async function answer({ bytes }: Lease) {
    const header = readRequestHeader(bytes);
    const service = services.find(({ api }) => api.key === header.apiKey)!;
    const reply = await service.handle(decodeRequest(service.api, header.version, bytes), {} as Call);
    // A broker reuses the frame from here on.
    bytes.fill(0xee);
    if (reply !== undefined) socket.write(encodeResponse(service.api, header, reply), () => {});
  }
  const frames = new FrameReader(new BufferPool(0), 100 * 1024 * 1024, (frame) => {
    served = served
      .then(() => answer(frame))
      .catch((error) => (error instanceof ProtocolError ? socket.close() : host.fail(error)));
  });
  socket.read({
    nextBuffer: () => frames.nextBuffer(),
    onBytes: (bytes) => frames.onBytes(bytes),
    onClose() {},
  });
}

interface Process {
  readonly raft: RaftNode;
  readonly listener: Listener;
  readonly sockets: Socket[];
}

export class TestNode {
  applied: string[] = [];
  restoreCount = 0;
  directoryId: string;
  overrides: Partial<RaftOptions> = {};
  private process: Process | undefined;

  constructor(
    private readonly cluster: Cluster,
    public nodeId: number,
    readonly name = `n${nodeId}`,
  ) {
    this.directoryId = `disk-${nodeId}`;
  }

  get machine() {
    return this.cluster.world.machine(this.name);
  }

  get endpoint() {
    return { host: this.name, port: this.cluster.port };
  }

  get isUp() {
    return this.machine.running && this.process !== undefined;
  }

  get raft() {
    return this.process!.raft;
  }

  start() {
    if (!this.machine.disk.exists('/data')) this.machine.disk.makeDirectory('/data');
    const host = this.machine.start();
    this.process = undefined;
    this.applied = [];
    this.run(host).catch(host.fail);
    return this;
  }

  get identity() {
    return { nodeId: this.nodeId, directoryId: this.directoryId };
  }

  wipe() {
    this.machine.wipe();
    this.directoryId += '+';
    return this;
  }

  /** Shuts down in good order, and leaves the process alive. */
  async close() {
    const { raft, listener, sockets } = this.process!;
    listener.close();
    for (const socket of sockets) socket.close();
    await this.cluster.world.run(raft.close());
  }

  private async run(host: Host) {
    const { cluster, nodeId, directoryId, endpoint } = this;
    const raft = await RaftNode.open(host, {
      directory: DIRECTORY,
      nodeId,
      directoryId,
      endpoint,
      mayVote: nodeId <= cluster.voterCount,
      voters: cluster.voters.map((voter) => ({ nodeId: voter.nodeId, endpoint: voter.endpoint })),
      bootstrapServers: [],
      electionTimeoutMs: ELECTION_TIMEOUT_MS,
      snapshotIntervalBytes: cluster.snapshotIntervalBytes,
      pool: new BufferPool(),
      spareBytes: 0,
      formats: { version: 1, check() {} },
      stateMachine: {
        apply: (entry) => this.applied.push(entry.toString()),
        snapshot: () => Buffer.from(JSON.stringify(this.applied)),
        restore: (snapshot) => {
          this.applied = JSON.parse(snapshot.toString());
          this.restoreCount += 1;
        },
      },
      onChange: () => cluster.check(this),
      ...this.overrides,
    });
    const sockets: Socket[] = [];
    const listener = await host.network.listen(endpoint, (socket) => {
      sockets.push(socket);
      serve(host, socket, raft.services);
    });
    this.process = { raft, listener, sockets };
    raft.start();
  }
}

export class Cluster {
  readonly world: World;
  readonly nodes: TestNode[];
  /** The longest run of entries that any node has applied. */
  readonly history: string[] = [];
  port = 9093;
  snapshotIntervalBytes = 1 << 20;
  private readonly leaderByTerm = new Map<string, RaftNode>();

  constructor(
    readonly voterCount: number,
    { brokerCount = 0, seed = 1 } = {},
  ) {
    this.world = new World(seed);
    this.nodes = Array.from(
      { length: voterCount + brokerCount },
      (_, index) => new TestNode(this, index + 1),
    );
    for (const node of this.nodes) this.world.machine(node.name);
  }

  get voters() {
    return this.nodes.slice(0, this.voterCount);
  }

  get live() {
    return this.nodes.filter((node) => node.isUp);
  }

  get leader() {
    return this.live.find((node) => node.raft.isActiveLeader);
  }

  at(nodeId: number) {
    return this.nodes[nodeId - 1]!;
  }

  /** Starts whatever is not running. */
  start(withinMs?: number) {
    for (const node of this.nodes) if (!node.machine.running) node.start();
    return this.agree(withinMs);
  }

  /** Waits until every running node follows one leader and has applied all that it has. */
  async agree(withinMs = 30_000) {
    const agrees = (node: TestNode, { nodeId, raft } = this.leader!) =>
      node.isUp && node.raft.leader?.nodeId === nodeId && node.raft.appliedIndex === raft.appliedIndex;
    await this.world.runUntil(
      () => this.leader !== undefined && this.nodes.every((node) => !node.machine.running || agrees(node)),
      withinMs,
    );
    return this.leader!;
  }

  async commit(...texts: string[]) {
    for (const text of texts) await this.world.run(this.leader!.raft.propose(Buffer.from(text)), 30_000);
  }

  warnings(node: TestNode) {
    return this.world.trace.lines.filter(({ machine, level }) => machine === node.name && level === 'warn');
  }

  check({ raft, applied }: TestNode) {
    applied.forEach((text, position) =>
      assert(text === (this.history[position] ??= text), 'nodes apply the same'),
    );
    if (!raft.isActiveLeader) return;
    const key = `${raft.clusterId} ${raft.term}`;
    assert((this.leaderByTerm.get(key) ?? raft) === raft, 'a term has one leader');
    this.leaderByTerm.set(key, raft);
  }
}
