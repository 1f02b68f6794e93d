// What the APIs for ledger storage share. All of them are Lograft's own.
import { Inspection } from '@lograft/ledger';
import { type Image, type LedgerState, SyncMetadata, type TopicState } from '@lograft/metadata';
import { type Refusal, refusal } from '@lograft/protocol';
import type { BrokerContext } from '../../context.ts';
import { UNKNOWN_TOPIC } from '../../locate.ts';

const CATCH_UP_MS = 1000;

export type Context = Pick<BrokerContext, 'host' | 'config' | 'cluster' | 'controller'>;

/** With no controller, what this broker last heard is still worth telling. */
export async function catchUp({ controller }: Context): Promise<void> {
  await controller.call(SyncMetadata, {}, CATCH_UP_MS);
}

export function inspect<Result>(
  { host, config, cluster }: Context,
  work: (inspection: Inspection) => Promise<Result>,
): Promise<Result> {
  return Inspection.run(host, config.nodeId, cluster.image.ledgers, work);
}

export function findLedgerTopic(
  image: Image,
  name: string,
): { readonly ok: true; readonly topic: TopicState } | Refusal {
  const topic = image.topicNamed(name);
  if (topic === undefined) return UNKNOWN_TOPIC;
  return topic.isLedger
    ? { ok: true, topic }
    : refusal('INVALID_REQUEST', `Topic ${name} is not stored in ledgers: its storage.mode is isr.`);
}

export function bookieIdsOf({ fragments }: LedgerState): Set<number> {
  return new Set(fragments.flatMap(({ ensemble }) => ensemble.map(({ bookieId }) => bookieId)));
}
