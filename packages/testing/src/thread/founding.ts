import { AllocateProducerIds } from '@lograft/metadata';
import { isolate, settle } from './broker-faults.ts';
import { type Call, expectThat } from './call.ts';
import { anyMember, CONTROLLER_TIMEOUT_MS, expectSpread } from './members.ts';
import { addAcls, addUsers } from './security.ts';
import { createTopics } from './topics.ts';

/**
 * Brings up a new fleet. A producer that outlives a reset keeps its id, and a new one that got the same would have
 * its batches taken for repeats, so ids go on from `firstProducerId`.
 */
export async function found(call: Call, firstProducerId: bigint): Promise<void> {
  const { controller, brokers, premises } = call.fleet;
  // A client that is already knocking would create a declared topic with the default settings.
  for (const broker of brokers) isolate(broker, 'clients', true);
  controller.start();
  // A broker that finds no leader waits before it looks again.
  await call.until(() => expectThat(controller.isReady, controller.status));
  for (const broker of brokers) broker.start();
  await settle(call, brokers);

  if (firstProducerId > 0n) {
    await call.until(async () => {
      const outcome = await call.ask(anyMember(call), ({ context }) =>
        context.controller.call(AllocateProducerIds, { notBelow: firstProducerId }, CONTROLLER_TIMEOUT_MS),
      );
      expectThat(outcome.ok, 'the controller has not set producer ids aside');
    });
  }
  await createTopics(call, premises.options.topics ?? []);
  await addUsers(call);
  await addAcls(call);
  await call.until(() => expectSpread(call.fleet));
  for (const broker of brokers) isolate(broker, 'clients', false);
}
