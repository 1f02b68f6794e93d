import { buildBatch, errorName, Produce } from '@lograft/protocol';
import { ask } from '../../support/raw-connection.ts';

export const ORDERS = [{ name: 'orders' }];
export const MODES = ['isr', 'ledger'];

export const portOf = ({ address }) => Number(address.split(':')[1]);

export function produceRequest(value, acks = -1) {
  const records = buildBatch([{ key: null, value: Buffer.from(value), timestamp: Date.now() }]);
  return {
    transactionalId: null,
    acks,
    timeoutMs: 60_000,
    topicData: [{ name: 'orders', partitionData: [{ index: 0, records }] }],
  };
}

/** One try at one broker, with no client to hide what it says. Gives the error's name. */
export async function produceAt(broker, value, acks = -1) {
  const { responses } = await ask({ port: portOf(broker) }, Produce, 9, produceRequest(value, acks));
  return errorName(responses[0]!.partitionResponses[0]!.errorCode);
}

export const leaderIn = async (cluster) => cluster.broker(await cluster.leaderOf('orders', 0));
