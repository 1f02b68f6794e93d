import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { publicTypes } from './public-types.ts';

test.for(['index', 'client', 'testing'])('api/%s.txt is what that entry point exports', async (name) => {
  const declarations = readFileSync(new URL(`../../dist/${name}.d.cts`, import.meta.url), 'utf8');
  await expect(publicTypes(declarations)).toMatchFileSnapshot(`../../api/${name}.txt`);
});

test('the report has the types that exports lead to, and nothing that users cannot reach', () => {
  const declarations = `
interface Host {}
type Name = string;
declare const KEY: unique symbol;
declare class Base {
  private secret;
  constructor(host: Host);
  /** Why. */
  find(name: Name): void;
  [KEY](): Host;
}
declare class Admin extends Base {
  constructor();
}
export { Admin };`;
  expect(publicTypes(declarations)).toBe(`export declare class Admin extends Base {
  constructor();
}

declare class Base {
  find(name: Name): void;
}

type Name = string;
`);
});
