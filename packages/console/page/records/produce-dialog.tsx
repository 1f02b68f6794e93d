import type { VNode } from 'preact';
import type { Bytes, TopicSummary } from '../../src/contract.ts';
import { call } from '../api.ts';
import { type Closable, FormDialog } from '../ui/dialog.tsx';
import { Field, numberIn, pairsIn, useFields } from '../ui/form.tsx';
import { refresh } from '../use-call.ts';
import { fromHex } from './bytes.ts';

const FORMS = { text: 'Text', hex: 'Hex' };

function bytesOf(what: string, text: string, form: string): Bytes {
  const bytes: Bytes | undefined = form === 'hex' ? fromHex(text) : { encoding: 'utf8', data: text };
  if (bytes === undefined) throw new Error(`Write the ${what} as pairs of hex digits, as in 00 ff 1a.`);
  return bytes;
}

export function ProduceRecord({ topic, onClose }: Closable & { topic: TopicSummary }): VNode {
  const [fields, bind] = useFields({
    key: '',
    keyForm: 'text',
    value: '',
    valueForm: 'text',
    headers: '',
    partition: '',
  });
  async function produce(): Promise<string> {
    const { partition, offset } = await call('produce', {
      topic: topic.name,
      partition: numberIn(fields.partition),
      key: fields.key === '' ? null : bytesOf('key', fields.key, fields.keyForm),
      value: fields.valueForm === 'null' ? null : bytesOf('value', fields.value, fields.valueForm),
      headers: pairsIn(fields.headers, 'header').map(([key, value]) => ({
        key,
        value: bytesOf('header', value, 'text'),
      })),
    });
    refresh();
    return `Produced to partition ${partition}, at offset ${offset}.`;
  }
  return (
    <FormDialog title={`Produce to ${topic.name}`} submit="Produce" onSubmit={produce} onClose={onClose}>
      <Field
        label="Key"
        hint="Optional. Records with the same key go to the same partition."
        {...bind('key')}
      />
      {fields.valueForm !== 'null' && <Field label="Value" rows={5} {...bind('value')} />}
      <Field label="Headers" hint="Optional. One name=value on each line." rows={2} {...bind('headers')} />
      <div class="side-by-side">
        <Field label="Key is" options={FORMS} {...bind('keyForm')} />
        <Field label="Value is" options={{ ...FORMS, null: 'Null (tombstone)' }} {...bind('valueForm')} />
        <Field label="Partition" type="number" min={0} placeholder="By key" {...bind('partition')} />
      </div>
    </FormDialog>
  );
}
