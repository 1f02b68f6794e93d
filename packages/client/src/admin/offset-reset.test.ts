import { expect, test } from 'vitest';
import type { Admin } from './admin.ts';
import { planReset } from './offset-reset.ts';

// The console plans on its node's event loop, so the work must follow the size.
test('a plan for many topics looks at each choice a few times, and asks about few topics at once', async () => {
  const names = Array.from({ length: 520 }, (_, index) => `t${1000 + index}`);
  const counts = { looks: 0, asking: 0, mostAsking: 0 };
  const admin = {
    describeTopics: async (asked: string[]) => asked.map((name) => ({ name, partitions: [{}, {}] })),
    async listOffsets(topic: string) {
      counts.mostAsking = Math.max(counts.mostAsking, ++counts.asking);
      await Promise.resolve();
      counts.asking--;
      return [0, 1].map((partition) => ({ topic, partition, offset: 7 + partition }));
    },
  } as unknown as Admin;
  const choices = names.map((name) => ({
    get topic(): string {
      counts.looks++;
      return name;
    },
    partitions: [1],
  }));

  expect(await planReset(admin, { groupId: 'g', to: 'latest', from: [], choices })).toEqual(
    names.map((topic) => ({ topic, partition: 1, offset: 8 })),
  );
  expect(counts.looks).toBeLessThan(5 * names.length);
  expect(counts.mostAsking).toBeLessThan(100);
});
