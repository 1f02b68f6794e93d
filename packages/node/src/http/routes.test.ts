import { expect, test } from 'vitest';
import { createRoutes } from './routes.ts';

test('api/routes.txt has every route but those of the console', async () => {
  const { routes } = createRoutes({ http: { console: { mode: 'off' } } }, undefined);
  const lines = routes.map(({ method, path }) => `${method} ${path}\n`);
  await expect(lines.join('')).toMatchFileSnapshot('../../../../api/routes.txt');
});
