// Breaking brokers, and mending them.
import { NO_FAULTS, type Side } from '@lograft/faults/live';
import { type Call, expectThat } from './call.ts';
import { awaitNewLeaders } from './commits.ts';
import { expectSpread } from './members.ts';
import { expectFullIsr } from './partitions.ts';
import type { TestNode } from './test-node.ts';

/** Until the cluster sees these brokers as they are. That is asked anew each time, as another call may change it. */
export async function settle(call: Call, brokers: readonly TestNode[]): Promise<void> {
  await call.until(() => {
    const { image } = call.fleet;
    for (const { id, name, status, node, machine, isConnected, isReady, isDown } of brokers) {
      expectThat(isConnected ? isReady : isDown || machine.faults.isPaused || node !== undefined, status);
      const bookie = image.ledgers.bookies.get(id);
      const isKnown = image.isLive(id) === isConnected && (bookie?.isLive ?? false) === isConnected;
      expectThat(isKnown, `the controller has not noticed that ${status}`);
      const isRoomKnown =
        image.isFull(id) === node?.broker?.space.isFull &&
        bookie?.isReadOnly === node.bookie?.store.space.isReadOnly;
      expectThat(!isConnected || isRoomKnown, `the controller does not know how much room ${name} has`);
    }
    expectSpread(call.fleet);
  });
  await awaitNewLeaders(call);
}

export function isolate({ machine }: TestNode, side: Side, isCutOff: boolean): void {
  machine.setFaults({ isCutOffFrom: { ...machine.faults.isCutOffFrom, [side]: isCutOff } });
}

export async function stop(call: Call, broker: TestNode): Promise<void> {
  broker.stop();
  await call.until(() => expectThat(!broker.isStopping, broker.status));
  await settle(call, [broker]);
}

export async function restart(call: Call, broker: TestNode): Promise<void> {
  broker.failure = undefined;
  await stop(call, broker);
  broker.start();
  await settle(call, [broker]);
}

export async function cutPower(call: Call, broker: TestNode): Promise<void> {
  const { drive } = broker.machine.options;
  if (drive === undefined)
    throw new Error('cutPower needs a cluster in memory: real files cannot be made to lose unsynced writes.');
  broker.kill();
  drive.losePower();
  await settle(call, [broker]);
}

export async function fillDisk(call: Call, broker: TestNode): Promise<void> {
  const { diskReserveBytes } = broker.config;
  if (diskReserveBytes === 0)
    throw new Error(
      'fillDisk needs a log.disk.reserve.bytes above 0, without which a broker never measures its disk.',
    );
  broker.machine.setFaults({ maxFreeBytes: 0 });
  await measureSpace(call, broker);
  await settle(call, [broker]);
}

export async function healBrokers(call: Call, brokers: readonly TestNode[]): Promise<void> {
  for (const { machine } of brokers) machine.setFaults(NO_FAULTS);
  for (const broker of brokers) await measureSpace(call, broker);
  await settle(call, brokers);
}

export async function healCluster(call: Call): Promise<void> {
  const { brokers, requestFaults } = call.fleet;
  requestFaults.clear();
  for (const broker of brokers) broker.failure = undefined;
  await healBrokers(call, brokers);
  await call.until(() => {
    for (const broker of brokers) broker.start();
    for (const { isReady, status } of brokers) expectThat(isReady, status);
  });
  await settle(call, brokers);
  await call.until(async () => {
    for (const topic of call.fleet.image.topics.values()) await expectFullIsr(call, topic);
    expectSpread(call.fleet);
  });
}

function measureSpace(call: Call, broker: TestNode): Promise<void> {
  return call.until(() => {
    const { node } = broker;
    return call.watch(broker, node?.measureSpace(), () => broker.node !== node);
  });
}
