import type { Network } from '@lograft/host';

/** Long, because on loopback only a stall of this very process can use it up. */
const CONNECT_TIMEOUT_MS = 60_000;
const GREETING = Buffer.from('lograft holds this port');

/**
 * Finds a free port, and keeps it for as long as `network` lasts, without listening on it.
 * It does so with one idle connection. While that is open, the system gives the port to no socket that asks for just
 * any, in whatever process, and yet connections to it are refused and a listener that names it gets it.
 */
export async function holdPort(network: Network, host: string): Promise<number> {
  let onGreeted: () => void = () => {};
  const greeted = new Promise<void>((resolve) => (onGreeted = resolve));
  const listener = await network.listen({ host, port: 0 }, (socket) =>
    socket.read({
      nextBuffer: () => undefined,
      // A client of the port's last owner may get in as well, and must not be taken for the holder.
      onBytes: (bytes) => (bytes.equals(GREETING) ? onGreeted() : socket.close()),
      onClose: () => {},
    }),
  );
  try {
    const holder = await network.connect({ host, port: listener.port }, CONNECT_TIMEOUT_MS);
    holder.write([GREETING], () => {});
    await greeted;
    return listener.port;
  } finally {
    listener.close();
  }
}
