import { Admin } from '@lograft/client/node';
import { tell } from '../output.ts';
import { counted } from '../progress.ts';
import type { WantedTopic } from './flags.ts';

/** A topic that exists is left as it is, since more partitions would move its keys. */
export async function createTopics(
  wanted: readonly WantedTopic[],
  brokers: readonly string[],
): Promise<void> {
  const admin = new Admin({ bootstrapServers: brokers });
  try {
    const sizes = new Map(
      (await admin.describeTopics()).map(({ name, partitions }) => [name, partitions.length]),
    );
    for (const { name, partitions } of wanted) {
      const size = sizes.get(name) ?? (await admin.createTopic({ name, partitions })).partitions;
      sizes.set(name, size);
      if (size !== (partitions ?? size))
        await tell(`The topic ${name} exists, and keeps its ${counted(size, 'partition')}.`);
    }
  } finally {
    await admin.close();
  }
}
