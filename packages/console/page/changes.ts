// An election is over in a moment. So the page compares each reply with the last, and tells what happened in words.
import type { ClusterView, NodeView, PartitionView, TopicView } from '../src/contract.ts';
import { named } from './format.ts';

export interface Finding {
  readonly tone: 'good' | 'warning' | 'bad' | 'info';
  readonly text: string;
}

export interface Change extends Finding {
  readonly atMs: number;
}

export function clusterChanges(before: ClusterView, after: ClusterView): Finding[] {
  const findings = after.nodes.flatMap((node) =>
    nodeChanges(
      before.nodes.find(({ id }) => id === node.id),
      node,
    ),
  );
  const [was, is] = [before.controller, after.controller];
  if (is?.id !== undefined && (is.id !== was?.id || is.term !== was.term)) {
    findings.push({ tone: 'info', text: `Node ${is.id} was elected controller, in term ${is.term}.` });
  } else if (is !== undefined && is.id === undefined && was?.id !== undefined) {
    findings.push({ tone: 'warning', text: 'There is no controller until a majority elects one.' });
  }
  return findings;
}

function nodeChanges(before: NodeView | undefined, { id, fault, isLive }: NodeView): Finding[] {
  if (before === undefined) return [{ tone: 'info', text: `Node ${id} joined the cluster.` }];
  if (fault !== before.fault) {
    if (fault !== undefined) return [{ tone: 'bad', text: `Broker ${id} was ${fault}.` }];
    return [
      { tone: 'info', text: `Broker ${id} was ${before.fault === 'killed' ? 'restarted' : 'reconnected'}.` },
    ];
  }
  if (isLive === before.isLive) return [];
  return [
    isLive
      ? { tone: 'good', text: `Node ${id} is up again.` }
      : { tone: 'bad', text: `The cluster counts node ${id} as down.` },
  ];
}

/** A sentence with `@` in the place of the partitions that it is about. */
type Template = readonly [Finding['tone'], string];

/** Partitions that changed alike share a sentence. */
export function partitionChanges(before: TopicView, after: TopicView): Finding[] {
  const earlier = new Map(before.partitions.items.map((each) => [each.partition, each]));
  const alike = new Map<string, { tone: Finding['tone']; partitions: number[] }>();
  for (const is of after.partitions.items) {
    const was = earlier.get(is.partition);
    if (was === undefined) continue;
    const templates =
      after.storage === 'ledgers'
        ? leadChanges(was, is, 'owner')
        : [...isrChanges(was, is), ...leadChanges(was, is, 'leader')];
    for (const [tone, text] of templates) {
      alike.set(text, { tone, partitions: [...(alike.get(text)?.partitions ?? []), is.partition] });
    }
  }
  return [...alike].map(([text, { tone, partitions }]) => ({
    tone,
    text: text.replace('@', named('partition', partitions)),
  }));
}

function leadChanges(was: PartitionView, is: PartitionView, role: string): Template[] {
  if (is.leader === was.leader) return [];
  if (is.leader === undefined) return [['bad', `No broker is the ${role} of @, so reads and writes wait.`]];
  const predecessor = was.leader === undefined ? '' : `, in place of broker ${was.leader}`;
  return [['info', `Broker ${is.leader} became the ${role} of @${predecessor}.`]];
}

function isrChanges(was: PartitionView, is: PartitionView): Template[] {
  return is.replicas.flatMap(({ brokerId, isInSync }): Template[] => {
    const wasInSync = was.replicas.some((replica) => replica.brokerId === brokerId && replica.isInSync);
    if (isInSync === wasInSync) return [];
    return [
      isInSync
        ? ['good', `Broker ${brokerId} caught up, and joined the ISR of @.`]
        : ['warning', `Broker ${brokerId} left the ISR of @.`],
    ];
  });
}
