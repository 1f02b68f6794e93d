import { expect, test } from 'vitest';
import { randomUuid } from './random.ts';

test('an id is 16 bytes in URL-safe base64, and never starts with a dash', () => {
  for (let byte = 0; byte < 256; byte++) {
    const id = randomUuid({ bytes: (count) => Buffer.alloc(count, byte), below: () => 0 });
    expect(id).toMatch(/^\w[\w-]{21}$/);
    expect(Buffer.from(id, 'base64url').toString('base64url')).toBe(id);
  }
});
