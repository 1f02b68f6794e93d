import { World } from '@lograft/faults';
import { Authorizer, Image } from '@lograft/metadata';
import {
  type Api,
  BufferPool,
  type Call,
  decodeResponse,
  defineApi,
  defineService,
  encodeRequest,
  FIRST_PRIVATE_KEY,
  FrameReader,
  int32,
  type Lease,
  records,
  type RequestInput,
  string,
} from '@lograft/protocol';
import { Gate } from '../access/gate.ts';
import { defineHandler, peerHandler } from './handler.ts';
import type { RequestBudget } from './request-budget.ts';
import { Server } from './server.ts';

export const PORTS = { client: 9092, controller: 9093 };

function defineEcho(name: string, key: number) {
  const request = { label: string, padding: records, replyBytes: int32 };
  const response = { label: string, padding: records };
  return defineApi({ name, key, versions: { min: 1, max: 2 }, flexibleFrom: 0, request, response });
}

export const Echo = defineEcho('Echo', 500);
export const OtherEcho = defineEcho('OtherEcho', 501);
export const PeerEcho = defineEcho('PeerEcho', FIRST_PRIVATE_KEY);

export function frameOf<A extends Api>(api: A, version: number, body: RequestInput<A>) {
  return Buffer.concat(encodeRequest(api, { version, correlationId: 1, clientId: 'test' }, body));
}

/** A label that starts with `slow` is held until the test finishes it, and one with `silent` gets no reply. */
export function echo(label: string, { api = Echo, paddingBytes = 0, replyBytes = 0, version = 1 } = {}) {
  return frameOf(api, version, { label, padding: [Buffer.alloc(paddingBytes)], replyBytes });
}

interface Held {
  readonly call: Call;
  finish(): void;
  fail(error: Error): void;
}

/** A real server on a simulated machine, whose handlers do as the test says. */
export async function startServer(changes: Partial<ConstructorParameters<typeof Server>[1]> = {}) {
  const world = new World(1);
  const machine = world.machine('server');
  const clientHost = world.machine('client').start();
  const config = {
    listeners: [
      {
        name: 'PLAINTEXT',
        protocol: 'PLAINTEXT',
        bind: { host: '', port: PORTS.client },
        isController: false,
      },
      {
        name: 'CONTROLLER',
        protocol: 'PLAINTEXT',
        bind: { host: '', port: PORTS.controller },
        isController: true,
      },
    ],
    peerListenerName: 'CONTROLLER',
    maxConnections: 100,
    maxConnectionsPerAddress: Infinity,
    maxConnectionsOfAddress: new Map<string, number>(),
    maxRequestBytes: 10_000_000,
    maxQueuedRequestBytes: 100_000_000,
    maxQueuedResponseBytes: 100_000,
    maxRequestElements: 100,
    partialFrameTimeoutMs: 10_000,
    connectionsMaxIdleMs: 60_000,
    ...changes,
  };
  const host = machine.start();
  const server = new Server(host, config, new BufferPool());
  const started: string[] = [];
  const held = new Map<string, Held>();
  const budgets = new Set<RequestBudget>();
  const readiness = { whenServing: undefined as Promise<boolean> | undefined };
  let unendedCount = 0;

  async function handle({ label, replyBytes }: { label: string; replyBytes: number }, call: Call) {
    started.push(label);
    unendedCount += 1;
    call.afterReply(() => (unendedCount -= 1));
    if (label.startsWith('slow'))
      await new Promise<void>((finish, fail) => held.set(label, { call, finish, fail }));
    return label.startsWith('silent') ? undefined : { label, padding: [Buffer.alloc(replyBytes)] };
  }
  const image = new Image();
  const authorizer = new Authorizer(image, { isOn: false, superUsers: new Set(), allowsIfNoAcl: false });
  const gate = new Gate(host, {
    authorizer,
    image,
    config: { maxPartitionsPerCluster: 1 },
    isOwnPrincipal: () => false,
    hasOwnPrincipal: false,
  });
  const handlers = [Echo, OtherEcho].map((api) =>
    defineHandler(api, (request, _, serve) => serve(request), handle),
  );
  await world.run(
    server.listen(
      [...handlers, peerHandler(defineService(PeerEcho, handle))],
      () => readiness.whenServing,
      gate,
    ),
  );
  world.afterEachEvent(() => {
    for (const connection of server['connections']) budgets.add(connection['budget']);
  });

  async function connect(port = PORTS.client) {
    const socket = await world.run(clientHost.network.connect({ host: 'server', port }, 1000));
    const frames: Lease[] = [];
    const reader = new FrameReader(new BufferPool(0), 2 ** 30, (frame) => frames.push(frame));
    const client = {
      socket,
      frames,
      isClosed: false,
      replies: () => frames.map(({ bytes }) => decodeResponse(Echo, 1, bytes).body.label),
      /** Lets time pass for the bytes to arrive and be acted on. */
      async send(...chunks: Buffer[]) {
        socket.write(chunks, () => {});
        await pass();
      },
    };
    socket.read({
      nextBuffer: () => undefined,
      onBytes: (bytes) => reader.onBytes(bytes),
      onClose: () => (client.isClosed = true),
    });
    return client;
  }
  const pass = (durationMs = 500) => world.advance(durationMs);
  const usedBytes = () =>
    [...budgets].reduce((sum, each) => sum + each['wholeBytes'] + each['partialBytes'], 0);

  return {
    world,
    machine,
    host,
    config,
    image,
    clientHost,
    server,
    gate,
    started,
    readiness,
    connect,
    pass,
    usedBytes,
    held: (label: string) => held.get(label)!,
    finish: async (label: string) => {
      held.get(label)!.finish();
      await pass();
    },
    warnings: () => world.trace.lines.filter(({ level }) => level === 'warn').map(({ message }) => message),
    /** What is still charged to a budget, and how many requests have not been cleaned up after. */
    outstanding: () => ({ bytes: usedBytes(), requests: unendedCount }),
  };
}

export const NOTHING = { bytes: 0, requests: 0 };
