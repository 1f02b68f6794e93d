import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runChaos } from '../chaos/run.ts';
import { drawEpisodes, type Episode, type Fault } from '../chaos/schedule.ts';
import { STORAGE_MODES, temporaryDirectory } from '../support/index.ts';

const FULL = Boolean(process.env.LOGRAFT_TEST_FULL);
const HISTORY_CHECK = 'nothing acknowledged is lost, duplicated or reordered';

function episode(waitMs: number, ...faults: Fault[]): Episode {
  return { steps: faults.map((fault) => ({ fault, waitMs })), resetsConnections: false };
}

/** Clients still reach it, for longer than the others take to replace it. */
const ISOLATED_LEADER = episode(4000, { kind: 'isolate', node: 1 });

async function run(acks: 'all' | '1', episodes: Episode[], secure = false) {
  const evidenceDirectory = temporaryDirectory();
  const verdict = await runChaos({
    episodes,
    modes: STORAGE_MODES,
    acks,
    secure,
    evidenceDirectory,
    say() {},
  });
  return { ...verdict, evidence: readdirSync(evidenceDirectory).sort() };
}

test('a seed gives the same faults, as many as asked, of every kind', () => {
  const episodes = drawEpisodes(1, 200);
  const kinds = episodes.flatMap(({ steps }) => steps.map(({ fault }) => fault.kind));
  expect(kinds).toHaveLength(200);
  expect(new Set(kinds).size).toBe(9);
  expect(drawEpisodes(1, 200)).toEqual(episodes);
  expect(drawEpisodes(2, 200)).not.toEqual(episodes);
});

test.for(FULL ? ['plaintext', 'secured'] : ['plaintext'])(
  'acks=all loses nothing under every kind of fault on a %s cluster',
  async (kind) => {
    const secure = kind === 'secured';
    const { checks, counts } = await run(
      'all',
      [
        ISOLATED_LEADER,
        episode(1000, { kind: 'hold replies', node: 2 }, { kind: 'kill', node: 2 }),
        episode(1000, { kind: 'cut one way', node: 1, peer: 3 }, { kind: 'pause', node: 2 }),
        episode(500, { kind: 'terminate', node: 3 }, { kind: 'restart', node: 1 }),
        episode(500, { kind: 'cut both ways', node: 2, peer: 3 }, { kind: 'kill all' }),
        ...drawEpisodes(1, FULL && !secure ? 60 : 0),
      ],
      secure,
    );
    expect(Object.entries(checks).filter(([, problems]) => problems.length > 0)).toEqual([]);
    expect(counts.acknowledged).toBe(counts.sends);
    expect(counts.reads, 'two consumers all along, and one at the end').toBe(3 * counts.sends!);
    expect(counts.copies, 'records copied in transactions').toBeGreaterThan(0);
    expect(counts.ledgers, 'twelve partitions, before and after all are killed').toBeGreaterThan(12);
    expect(counts.truncations).toBeGreaterThan(0);
  },
);

test('what an isolated leader acknowledged with acks=1 is reported as lost, and no owner loses any', async () => {
  const { checks, evidence } = await run('1', [ISOLATED_LEADER]);
  expect(checks[HISTORY_CHECK]).toContainEqual(expect.stringMatching(/^lost write: /));
  expect(checks[HISTORY_CHECK]).not.toContainEqual(expect.stringContaining('ledger-'));
  expect(evidence).toEqual([
    'isr.json',
    'ledger.json',
    'node-1.log',
    'node-2.log',
    'node-3.log',
    'transactions.json',
  ]);
});
