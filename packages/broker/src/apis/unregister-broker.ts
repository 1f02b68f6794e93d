import { RemoveBroker, SyncMetadata } from '@lograft/metadata';
import { errorFields, refusal, UnregisterBroker } from '@lograft/protocol';
import { caughtUp } from '../access/screen.ts';
import { screenUnregisterBroker } from '../access/screens/cluster.ts';
import type { BrokerContext } from '../context.ts';
import { defineHandler, type Handler } from '../server/handler.ts';

/** For each of the two calls to the controller. The request has no timeout of its own. */
const WAIT_MS = 10_000;

/** UnregisterBroker makes the cluster forget a broker that has stopped for good, so that it gets no new replicas. */
export function unregisterBroker({
  cluster,
  controller,
}: Pick<BrokerContext, 'cluster' | 'controller'>): Handler {
  return defineHandler(
    UnregisterBroker,
    caughtUp({ controller }, screenUnregisterBroker),
    async ({ brokerId }, { caller }) => {
      const synced = await controller.call(SyncMetadata, {}, WAIT_MS);
      if (!synced.ok) return errorFields(synced);
      const broker = cluster.image.brokers.get(brokerId);
      if (broker === undefined)
        return errorFields(refusal('BROKER_ID_NOT_REGISTERED', `The cluster has no broker ${brokerId}.`));
      const removal = { origin: caller, brokerId, brokerEpoch: broker.epoch };
      return errorFields(await controller.call(RemoveBroker, removal, WAIT_MS));
    },
  );
}
