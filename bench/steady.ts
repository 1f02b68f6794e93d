// Whether a healthy cluster on an overloaded machine takes its own nodes for dead.
import { setTimeout as sleep } from 'node:timers/promises';
import { describeQuorum, waitForTopic } from '../test/support/admin.ts';
import type { Cluster } from '../test/support/index.ts';
import { underStress } from '../test/support/stress.ts';
import type { Load, Tally, Topic } from './load.ts';
import { type SteadyPlan, WORKLOAD } from './plan.ts';
import { StreamingCluster } from './streaming-cluster.ts';

export const STEADY_RECORDS_PER_SECOND = 300;
/** Bounds the use of the disk, since each topic is deleted before the next is filled. */
const FLOOD_TOPIC_BYTES = 0.5e9;

interface Upsets {
  readonly raftTerms: number;
  readonly fencings: number;
  readonly leaderChanges: number;
}

export interface Steadiness extends Upsets, Tally, Pick<SteadyPlan, 'stress'> {
  readonly seconds: number;
  /** What the full-speed producer wrote, counting one copy. */
  readonly floodBytes: number;
}

export function measureSteadiness(load: Load, { stress, minutes }: SteadyPlan): Promise<Steadiness> {
  return StreamingCluster.use(load, 'lograft', async (subject) => {
    const { cluster } = subject;
    let before: Upsets = { raftTerms: 0, fencings: 0, leaderChanges: 0 };
    let [seconds, floodBytes] = [0, 0];
    const { topic, ...tally } = await subject.during(STEADY_RECORDS_PER_SECOND, async (watched) => {
      before = await upsetsSoFar(cluster, watched);
      const startMs = performance.now();
      await underStress(stress, async () => {
        if (stress === 'disk') floodBytes = await flood(load, subject, startMs + minutes * 60_000);
        else await sleep(minutes * 60_000);
      });
      seconds = (performance.now() - startMs) / 1000;
    });
    const after = await upsetsSoFar(cluster, topic);
    return {
      stress,
      seconds,
      floodBytes,
      raftTerms: after.raftTerms - before.raftTerms,
      fencings: after.fencings - before.fencings,
      leaderChanges: after.leaderChanges - before.leaderChanges,
      ...tally,
    };
  });
}

async function flood(load: Load, subject: StreamingCluster, deadlineMs: number): Promise<number> {
  let writtenBytes = 0;
  while (performance.now() < deadlineMs) {
    const topic = subject.newTopic(WORKLOAD.partitions);
    await load.create(topic);
    const { records } = await load.produce(topic, Math.round(FLOOD_TOPIC_BYTES / topic.recordBytes));
    writtenBytes += records * topic.recordBytes;
    await load.delete(topic);
  }
  return writtenBytes;
}

/** Terms and epochs only rise, so no upset can hide between two looks. */
async function upsetsSoFar(cluster: Cluster, { name }: Topic): Promise<Upsets> {
  const dead = cluster.nodes.find(({ running }) => !running);
  if (dead !== undefined) throw new Error(`Node ${dead.id} exited.`);
  const partitions = await waitForTopic(cluster, name);
  return {
    raftTerms: (await describeQuorum(cluster)).term,
    fencings: cluster.nodes.flatMap(({ log }) => log).filter((line) => line.includes('Fencing broker'))
      .length,
    leaderChanges: partitions.reduce((sum, { leaderEpoch }) => sum + leaderEpoch, 0),
  };
}
