import { OFFSETS_TOPIC, partitionFor } from '@lograft/coordinator';
import { AddOffsetsToTxn } from '@lograft/protocol';
import { screenAddOffsetsToTxn } from '../../access/screens/transactions.ts';
import type { BrokerContext } from '../../context.ts';
import { defineHandler, type Handler } from '../../server/handler.ts';
import { codeOf, type Context } from './calls.ts';

/** AddOffsetsToTxn adds a group's partition of the offsets topic to a transaction, under the older protocol. */
export function addOffsetsToTxn({
  cluster,
  groups,
  transactions,
}: Context & Pick<BrokerContext, 'groups'>): Handler {
  return defineHandler(AddOffsetsToTxn, screenAddOffsetsToTxn, async (request, { version }) => {
    // The producer looks for the group's coordinator only afterwards, which may be what creates the topic.
    const count =
      cluster.image.topicNamed(OFFSETS_TOPIC)?.partitions.length ?? groups.settings.offsets.topicPartitions;
    const partition = { topic: OFFSETS_TOPIC, index: partitionFor(request.groupId, count) };
    return { errorCode: codeOf(await transactions.addPartitions(request, [partition]), version) };
  });
}
