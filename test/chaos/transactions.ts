// The transactional half of a fault run. Writers commit, abort and abandon transactions under both protocols, and a
// group copies what they commit, with its offsets in its own transactions.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Load, Topic } from '../../bench/load.ts';
import { checkHistory, type History, type Transaction } from '../simulation/history.ts';
import { createTopic } from '../support/admin.ts';
import { type Settings, temporaryDirectory } from '../support/index.ts';
import type { FaultyCluster } from './faulty-cluster.ts';

const SHAPE = { partitions: 3, replicas: 3, recordBytes: 0 };

interface Findings {
  readonly checks: Record<string, string[]>;
  readonly counts: Record<string, number>;
  readonly historyText: string;
}

/** Makes an input and an output topic with each of the settings. A transaction may write to all of either kind. */
export async function startTransactions(
  { cluster, entrance }: FaultyCluster,
  load: Load,
  topicSettings: readonly Settings[],
): Promise<void> {
  const create = (prefix: string): Promise<Topic[]> =>
    Promise.all(
      topicSettings.map(async (configs, index) => {
        const name = `${prefix}${index + 1}`;
        await createTopic(cluster, name, {
          partitions: SHAPE.partitions,
          replicationFactor: SHAPE.replicas,
          configs,
        });
        return { ...SHAPE, name, ...entrance };
      }),
    );
  await load.pipeline(await create('input'), await create('output'));
}

export async function finishTransactions(load: Load): Promise<Findings> {
  const historyPath = join(temporaryDirectory(), 'transactions.json');
  const { errors, hanging } = await load.finishPipeline(historyPath);
  const historyText = await readFile(historyPath, 'utf8');
  const history = JSON.parse(historyText) as Required<History>;
  const count = (wanted: Transaction['outcome']): number =>
    history.transactions.filter(({ outcome }) => outcome === wanted).length;
  const lastReads = history.reads.filter(({ consumer }) => consumer === 'last');
  return {
    checks: {
      'transactions are whole, aborted ones unseen, and each input has one output': checkHistory(history).map(
        ({ kind, detail }) => `${kind}: ${detail}`,
      ),
      'no transaction hangs': hanging,
      'a transaction fails only by timeout or fencing, and the copying finishes': errors,
    },
    counts: {
      'transactions committed': count('committed'),
      aborted: count('aborted'),
      unknown: count('unknown'),
      copies: lastReads.filter(({ partition }) => !history.inputPartitions.includes(partition)).length,
    },
    historyText,
  };
}
