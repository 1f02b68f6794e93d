import type { VNode } from 'preact';
import type { Config, TopicSummary } from '../../src/contract.ts';
import { call } from '../api.ts';
import { count } from '../format.ts';
import { go } from '../navigation.ts';
import { href } from '../route.ts';
import { type Closable, FormDialog } from '../ui/dialog.tsx';
import { Field, numberIn, pairsIn, useFields } from '../ui/form.tsx';
import { Notice } from '../ui/status.tsx';
import { refresh } from '../use-call.ts';

const STORAGE = {
  '': "The brokers' default",
  isr: 'Replicas on brokers, as in Kafka',
  ledger: 'Ledgers striped over bookies',
};

export function CreateTopic({ onClose }: Closable): VNode {
  const [{ topic, partitions, replicas, storage, settings }, bind] = useFields({
    topic: '',
    partitions: '3',
    replicas: '',
    storage: '',
    settings: '',
  });
  const hasReplicas = storage !== 'ledger';
  async function create(): Promise<string> {
    await call('createTopic', {
      topic,
      partitionCount: numberIn(partitions),
      replicationFactor: hasReplicas ? numberIn(replicas) : undefined,
      configs: {
        ...Object.fromEntries(pairsIn(settings, 'setting')),
        ...(storage !== '' && { 'storage.mode': storage }),
      },
    });
    go(href(['topics', topic]));
    return `Created topic ${topic}.`;
  }
  return (
    <FormDialog title="Create a topic" submit="Create" onSubmit={create} onClose={onClose}>
      <Field
        label="Name"
        hint="Letters, digits, dots, underscores and hyphens."
        required
        {...bind('topic')}
      />
      <Field label="Storage" hint="It cannot be changed later." options={STORAGE} {...bind('storage')} />
      <div class="side-by-side">
        <Field
          label="Partitions"
          hint="Order is kept within each."
          type="number"
          min={1}
          placeholder="Default"
          {...bind('partitions')}
        />
        {hasReplicas && (
          <Field
            label="Replication factor"
            hint="Copies of each partition."
            type="number"
            min={1}
            placeholder="Default"
            {...bind('replicas')}
          />
        )}
      </div>
      <Field
        label="Settings"
        hint="Optional. One name=value on each line."
        rows={3}
        placeholder={hasReplicas ? 'retention.ms=86400000' : 'ledger.write.quorum=2'}
        {...bind('settings')}
      />
    </FormDialog>
  );
}

export function ChangeSetting({
  topic,
  config,
  onClose,
}: Closable & { topic: string; config: Config }): VNode {
  const [{ source, value }, bind] = useFields({ source: 'topic', value: config.value ?? '' });
  async function save(): Promise<string> {
    await call('configureTopic', { topic, changes: { [config.name]: source === 'topic' ? value : null } });
    refresh();
    return `Changed ${config.name}.`;
  }
  const sources = {
    topic: 'A value for this topic',
    default: `The brokers' default${config.defaultValue === null ? '' : `: ${config.defaultValue || 'none'}`}`,
  };
  return (
    <FormDialog title={config.name} submit="Save" onSubmit={save} onClose={onClose}>
      <p class="muted">{config.description}</p>
      {config.isSet && <Field label="Use" options={sources} {...bind('source')} />}
      {source === 'topic' && <Field label="Value" {...bind('value')} />}
    </FormDialog>
  );
}

export function GrowTopic({ topic, onClose }: Closable & { topic: TopicSummary }): VNode {
  const least = topic.partitionCount + 1;
  const [{ total }, bind] = useFields({ total: `${least}` });
  async function grow(): Promise<string> {
    await call('growTopic', { topic: topic.name, partitionCount: Number(total) });
    refresh();
    return `${topic.name} now has ${count(Number(total), 'partition')}.`;
  }
  return (
    <FormDialog title="Add partitions" submit="Add" onSubmit={grow} onClose={onClose}>
      <Field
        label="Partitions in all"
        hint={`It has ${topic.partitionCount} now.`}
        type="number"
        min={least}
        required
        {...bind('total')}
      />
      <Notice tone="warning">
        Partitions cannot be removed. A key's new records may go to another partition than its old ones.
      </Notice>
    </FormDialog>
  );
}

export function DeleteTopic({ topic, onClose }: Closable & { topic: string }): VNode {
  const [{ typed }, bind] = useFields({ typed: '' });
  async function remove(): Promise<string> {
    await call('deleteTopic', { topic });
    go(href(['topics']));
    return `Deleted topic ${topic}.`;
  }
  return (
    <FormDialog
      title={`Delete ${topic}`}
      submit="Delete for good"
      isDangerous
      isOff={typed !== topic}
      onSubmit={remove}
      onClose={onClose}
    >
      <p>All its records go, and cannot be brought back.</p>
      <Field label="Type the topic's name to confirm" {...bind('typed')} />
    </FormDialog>
  );
}
