import { expect, test } from 'vitest';
import { effectiveMinInsync } from './min-insync.ts';

test.each([
  { topic: null, cluster: null, replicas: 1, minimum: 1 },
  { topic: null, cluster: null, replicas: 2, minimum: 1 },
  { topic: null, cluster: null, replicas: 3, minimum: 2 },
  { topic: null, cluster: null, replicas: 5, minimum: 2 },
  { topic: null, cluster: '1', replicas: 3, minimum: 1 },
  { topic: '3', cluster: '1', replicas: 3, minimum: 3 },
  { topic: ' 1 ', cluster: '3', replicas: 3, minimum: 1 },
  { topic: '2', cluster: null, replicas: 1, minimum: 1 },
  { topic: null, cluster: '3', replicas: 2, minimum: 2 },
])(
  'topic $topic, cluster $cluster, $replicas replicas: $minimum',
  ({ topic, cluster, replicas, minimum }) => {
    const settings = new Map(topic === null ? [] : [['min.insync.replicas', topic]]);
    expect(effectiveMinInsync(settings, cluster, replicas)).toBe(minimum);
  },
);
