import { AlterConfigs, ConfigOperation } from '@lograft/protocol';
import { caughtUp } from '../access/screen.ts';
import { screenAlterConfigs } from '../access/screens/settings.ts';
import { defineHandler, type Handler } from '../server/handler.ts';
import { type Altering, alterSettings } from '../settings-change.ts';

/** AlterConfigs replaces all that was set for a resource: what it leaves out goes back to its default. */
export function alterConfigs(context: Altering): Handler {
  return defineHandler(
    AlterConfigs,
    caughtUp(context, screenAlterConfigs),
    ({ resources, validateOnly }, { caller }) => {
      const asEdits = resources.map((resource) => ({
        ...resource,
        configs: resource.configs.map((config) => ({ ...config, configOperation: ConfigOperation.SET })),
      }));
      return alterSettings(context, asEdits, { caller, validateOnly, replacesAll: true });
    },
  );
}
