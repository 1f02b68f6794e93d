import { IncrementalAlterConfigs } from '@lograft/protocol';
import { caughtUp } from '../access/screen.ts';
import { screenIncrementalAlterConfigs } from '../access/screens/settings.ts';
import { defineHandler, type Handler } from '../server/handler.ts';
import { type Altering, alterSettings } from '../settings-change.ts';

/** IncrementalAlterConfigs changes the settings that it names, of topics, brokers and groups, and leaves the rest. */
export function incrementalAlterConfigs(context: Altering): Handler {
  return defineHandler(
    IncrementalAlterConfigs,
    caughtUp(context, screenIncrementalAlterConfigs),
    ({ resources, validateOnly }, { caller }) =>
      alterSettings(context, resources, { caller, validateOnly, replacesAll: false }),
  );
}
