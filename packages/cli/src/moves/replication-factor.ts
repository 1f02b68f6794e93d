import { OperatorError } from '@lograft/host';
import { tell } from '../output.ts';
import { change, type Run } from './change.ts';
import { survey } from './survey.ts';

export async function changeReplicationFactor(
  run: Run,
  names: readonly string[],
  replicationFactor: number,
): Promise<void> {
  const topics = new Set(names);
  const layout = await survey(run.admin, topics);
  const inLedgers = new Set(
    layout.partitions
      .filter(({ topic, isLedger }) => isLedger && topics.has(topic))
      .map(({ topic }) => topic),
  );
  for (const topic of inLedgers) {
    const reason = `Topic ${topic} is stored in ledgers, so its copies are set by ledger.write.quorum`;
    if (inLedgers.size === topics.size) throw new OperatorError(`${reason}.`);
    await tell(`${reason}, and it is left as it is.`);
  }
  await change(run, layout, { kind: 'replicate', topics, replicationFactor });
}
