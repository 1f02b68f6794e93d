import type { VNode } from 'preact';
import type { Config, TopicSummary } from '../../src/contract.ts';
import { useShared } from '../shared.ts';
import { ChangeButton } from '../ui/dialog.tsx';
import { Card } from '../ui/layout.tsx';
import { Loaded } from '../ui/status.tsx';
import { Table } from '../ui/table.tsx';
import { useCall } from '../use-call.ts';
import { ChangeSetting, DeleteTopic, GrowTopic } from './topic-dialogs.tsx';

export function SettingsTab({ topic }: { topic: TopicSummary }): VNode {
  const answer = useCall('topicConfigs', { topic: topic.name });
  const { isReadOnly } = useShared().session;
  const change = (config: Config): VNode => (
    <ChangeButton
      look="small"
      label={`Change ${config.name}`}
      dialog={(onClose) => <ChangeSetting topic={topic.name} config={config} onClose={onClose} />}
    >
      Change
    </ChangeButton>
  );
  const settings = (
    <Card
      title="Settings"
      about="What is not set on the topic comes from the brokers' defaults. A change needs no restart."
    >
      <Loaded answer={answer} what="the settings">
        {(configs) => (
          <Table
            label="Settings"
            items={configs.toSorted(
              (a, b) => Number(b.isSet) - Number(a.isSet) || a.name.localeCompare(b.name),
            )}
            keyOf={({ name }) => name}
            columns={[
              {
                title: 'Name',
                look: 'name',
                cell: ({ name, description }) => (
                  <>
                    <code>{name}</code>
                    <p class="hint">{description}</p>
                  </>
                ),
              },
              {
                title: 'Value',
                look: 'tight',
                cell: ({ value, isSet }) => (
                  <>
                    {value ? <code>{value}</code> : <span class="muted">none</span>}{' '}
                    {isSet && <span class="tag is-strong">set here</span>}
                  </>
                ),
              },
              !isReadOnly && { title: 'Action', look: 'figure', cell: change },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
  if (isReadOnly || topic.isInternal) return settings;
  return (
    <div class="with-side">
      {settings}
      <div class="stack">
        <Card title="Grow" about="More partitions let more consumers of a group work at once.">
          <div class="padded">
            <ChangeButton dialog={(onClose) => <GrowTopic topic={topic} onClose={onClose} />}>
              Add partitions
            </ChangeButton>
          </div>
        </Card>
        <Card title="Delete" about="Removes the topic, its records and the groups' offsets for it.">
          <div class="padded">
            <ChangeButton
              look="danger"
              dialog={(onClose) => <DeleteTopic topic={topic.name} onClose={onClose} />}
            >
              Delete topic
            </ChangeButton>
          </div>
        </Card>
      </div>
    </div>
  );
}
