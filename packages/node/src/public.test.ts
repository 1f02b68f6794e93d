import { expect, test } from 'vitest';
import { startNode } from './public.ts';

test.each([
  [undefined, 'takes an object'],
  [{ setting: {} }, 'no option "setting"; did you mean settings?'],
  [{ 'node.id': 1 }, 'it belongs in settings'],
  [{ settings: new Map() }, 'settings must be a plain object'],
  [{ settings: { 'node.id': null } }, 'must be a string, a number or a boolean'],
  [{ settings: { 'num.partition': 1 } }, 'did you mean num.partitions?'],
  [{ logger: { info() {} } }, 'debug, info, warn and error'],
  [{ settingsFile: 'absent.properties' }, 'there is no such file'],
])('%j is refused', async (options, cause) => {
  await expect(startNode(options)).rejects.toThrow(cause);
});
