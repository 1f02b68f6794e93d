import type { Socket } from '@lograft/host';
import { World } from '@lograft/faults';
import { BufferPool } from '../buffer-pool.ts';
import { FrameReader } from './frame-reader.ts';
import { readRequestHeader, type RequestHeader } from './headers.ts';

export const PEER = { host: 'peer', port: 9092 };

export type Behaviour = (request: RequestHeader & { frame: Buffer }, socket: Socket) => void;

export function reply(socket: Socket, chunks: Buffer[]) {
  socket.write(chunks, () => {});
}

/** A simulated client, and a peer whose answers the test writes. */
export function twoMachines(seed: number) {
  const world = new World(seed);
  const machine = world.machine(PEER.host);
  const sockets = new Set<Socket>();

  async function startPeer(behaviour: Behaviour) {
    const accept = (socket: Socket) => {
      const frames = new FrameReader(new BufferPool(0), 2 ** 24, ({ bytes }) =>
        behaviour({ ...readRequestHeader(bytes), frame: bytes }, socket),
      );
      sockets.add(socket);
      socket.read({
        nextBuffer: () => frames.nextBuffer(),
        onBytes: (bytes) => frames.onBytes(bytes),
        onClose: () => sockets.delete(socket),
      });
    };
    sockets.clear();
    await world.run(machine.start().network.listen(PEER, accept));
  }

  return { world, client: world.machine('client').start(), machine, sockets, startPeer };
}
