// Holds the simulated ports and Node's to the same tests. Otherwise the simulator would prove things about a
// machine that does not exist.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Host, sleep } from '@lograft/host';
import { createNodeHost, type NodeHost } from '@lograft/host/node';
import { test } from 'vitest';
import { World } from '../world.ts';

const SEEDS = process.env.LOGRAFT_TEST_FULL ? 100 : 8;
const PATIENCE_MS = 20_000;

export interface Rig {
  readonly host: Host;
  /** Where `peer` can reach `host`. */
  readonly address: string;
  readonly peer: Host;
  readonly peerAddress: string;
  /** Empty, and on the disk of `host`. */
  readonly directory: string;
  readonly kill: () => void;
  /** A new process in place of a killed one. */
  readonly restart: () => Host;
  readonly expectFailure: () => Promise<unknown>;
  /** These two run on the peer's clock, so they outlive `host`. */
  readonly wait: (delayMs: number) => Promise<void>;
  readonly until: (done: () => boolean) => Promise<void>;
}

type Body = (rig: Rig) => Promise<void>;

function waits({ clock }: Host): Pick<Rig, 'wait' | 'until'> {
  return {
    wait: (delayMs) => sleep(clock, delayMs),
    async until(done) {
      const deadlineMs = clock.monotonicMs() + PATIENCE_MS;
      while (!done()) {
        if (clock.monotonicMs() > deadlineMs) throw new Error(`never came true: ${String(done)}`);
        await sleep(clock, 1);
      }
    },
  };
}

async function inMemory(body: Body, seed: number) {
  const world = new World(seed);
  const machine = world.machine('subject');
  const peer = world.machine('peer').start();
  machine.disk.makeDirectory('/data');
  await world.run(
    body({
      host: machine.start(),
      address: machine.name,
      peer,
      peerAddress: 'peer',
      directory: '/data',
      kill: () => machine.kill(),
      restart: () => machine.start(),
      expectFailure: () => machine.expectFailure(),
      ...waits(peer),
    }),
  );
}

async function onNode(body: Body, workerScript: URL | undefined) {
  const directory = await mkdtemp(join(tmpdir(), 'lograft-ports-'));
  const hosts: NodeHost[] = [];
  let onFailure: (error: unknown) => void;
  const failed = new Promise<never>((_resolve, reject) => (onFailure = reject));
  const start = () => {
    hosts.push(createNodeHost({ workerScript, onFailure: (error) => onFailure(error) }));
    return hosts.at(-1)!;
  };
  const peer = start();
  const rig: Rig = {
    host: start(),
    address: '127.0.0.1',
    peer,
    peerAddress: '127.0.0.1',
    directory,
    kill: () => hosts.at(-1)!.close(),
    restart: start,
    expectFailure: () => new Promise((resolve) => (onFailure = resolve)),
    ...waits(peer),
  };
  try {
    await Promise.race([body(rig), failed]);
  } finally {
    for (const host of hosts) host.close();
    await rm(directory, { recursive: true, force: true, maxRetries: 5 });
  }
}

export function contract(claim: string, body: Body, workerScript?: URL) {
  test(`${claim} [in memory]`, async () => {
    for (let seed = 1; seed <= SEEDS; seed++) await inMemory(body, seed);
  });
  test(`${claim} [Node]`, () => onNode(body, workerScript), PATIENCE_MS + 1000);
}
