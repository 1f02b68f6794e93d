import { holdPort } from '@lograft/faults/live';
import { type Network, OperatorError } from '@lograft/host';
import { type Layout, LOOPBACK } from '@lograft/node';
import { MAX_PORT } from './flags.ts';

const MAX_VOTERS = 3;

export function checkPortsFit(firstPort: number, brokerCount: number): void {
  if (firstPort + brokerCount - 1 <= MAX_PORT) return;
  throw new OperatorError(
    `--port ${firstPort} leaves no room for ${brokerCount} brokers, as ports end at ${MAX_PORT}.`,
  );
}

/** The free ports are held for as long as `network` lasts, so clusters that start side by side never get the same one. */
export async function choosePorts(
  network: Network,
  firstPort: number,
  brokerCount: number,
): Promise<Pick<Layout, 'ports' | 'internalPorts' | 'voterPorts'>> {
  const named = firstPort === 0 ? [] : Array.from({ length: brokerCount }, (_, nodeId) => firstPort + nodeId);
  async function holdOne(): Promise<number> {
    const port = await holdPort(network, LOOPBACK);
    return named.includes(port) ? holdOne() : port;
  }
  const hold = (length: number): Promise<number[]> => Promise.all(Array.from({ length }, holdOne));
  return {
    ports: firstPort === 0 ? await hold(brokerCount) : named,
    internalPorts: await hold(brokerCount),
    voterPorts: await hold(Math.min(brokerCount, MAX_VOTERS)),
  };
}
