import { expect } from 'vitest';
import { contract } from './contract.fixture.ts';

contract('bytes have the asked length and take every value', async ({ host: { random } }) => {
  expect(random.bytes(0)).toHaveLength(0);
  expect(random.bytes(17)).toHaveLength(17);
  expect(new Set(random.bytes(20_000)).size).toBe(256);
});

contract('no two draws, processes or restarts share their bytes', async ({ host, peer, kill, restart }) => {
  const drawn = [host.random.bytes(16), host.random.bytes(16), peer.random.bytes(16)];
  kill();
  drawn.push(restart().random.bytes(16));
  expect(new Set(drawn.map((bytes) => bytes.toString('hex'))).size).toBe(4);
});

for (const bound of [1, 3, 3 * 2 ** 30, 2 ** 32]) {
  contract(`integers below ${bound} are in range and evenly spread`, async ({ host: { random } }) => {
    const draws = Array.from({ length: 6000 }, () => random.below(bound));
    expect(draws.filter((draw) => !Number.isInteger(draw) || draw < 0 || draw >= bound)).toEqual([]);
    // 300 is eight standard deviations.
    const inLowestThird = draws.filter((draw) => draw < bound / 3).length;
    expect(Math.abs(inLowestThird - (bound === 1 ? 6000 : 2000))).toBeLessThan(300);
  });
}
