// Kafka's replication throttle: each broker has two rates, and each topic lists the replicas that they apply to.
//
// The rates are set before any list and removed after the last. So however a command ends, the next one can tell
// from the brokers alone whether there is anything to carry on or to remove.
import type { Admin, ConfigChanges, ConfigEntry } from '@lograft/client/node';
import { nameOf, without } from './plan/layout.ts';
import { excusing, forEach, liveBrokerIds, type RunningMove, runningMoves, settingsOf } from './survey.ts';

const RATES = ['leader.replication.throttled.rate', 'follower.replication.throttled.rate'];
const LEADERS = 'leader.replication.throttled.replicas';
const FOLLOWERS = 'follower.replication.throttled.replicas';
/** We never write it, so it is the operator's own, and stays. */
const ALL_REPLICAS = '*';

/** The lowest rate that is set on a live broker, in bytes a second. */
export async function throttleInForce(admin: Admin): Promise<number | undefined> {
  const rates: number[] = [];
  await forEach(await liveBrokerIds(admin), async (broker) => {
    const settings = (await admin.describeConfigs({ broker }).catch(excusing('BROKER_NOT_AVAILABLE'))) ?? [];
    for (const { name, source, value } of settings)
      if (RATES.includes(name) && source === 'DYNAMIC_BROKER_CONFIG') rates.push(Number(value));
  });
  return rates.length === 0 ? undefined : Math.min(...rates);
}

export async function setRates(admin: Admin, bytesPerSecond: number | null): Promise<void> {
  const changes = Object.fromEntries(RATES.map((name) => [name, bytesPerSecond]));
  await forEach(await liveBrokerIds(admin), (broker) =>
    admin.alterConfigs({ broker }, changes).catch(excusing('BROKER_NOT_AVAILABLE')),
  );
}

/** Puts these moves under the rates. A list holds only what is moving, since a setting is limited to 32 KiB. */
export async function throttleMoves(
  admin: Admin,
  moves: readonly RunningMove[],
  running: ReadonlyMap<string, unknown>,
): Promise<void> {
  const byTopic = new Map<string, Record<string, string[]>>();
  for (const { topic, partition, from, to } of moves) {
    const receivers = without(to, from);
    if (receivers.length === 0) continue;
    const added = byTopic.get(topic) ?? { [LEADERS]: [], [FOLLOWERS]: [] };
    added[LEADERS]?.push(...from.map((id) => `${partition}:${id}`));
    added[FOLLOWERS]?.push(...receivers.map((id) => `${partition}:${id}`));
    byTopic.set(topic, added);
  }
  await forEach(byTopic, ([topic, added]) => rewriteLists(admin, topic, running, added));
}

/**
 * Takes off the lists whatever is not moving, and removes the rates once nothing needs them. Rates that serve an
 * operator's own list stay, unless this command has replaced them.
 */
export async function removeThrottle(admin: Admin, { hasSetRates = false } = {}): Promise<void> {
  if (!hasSetRates && (await throttleInForce(admin)) === undefined) return;
  const running = await runningMoves(admin);
  let isNeeded = false;
  await forEach(await admin.listTopics(), async (topic) => {
    const left = await rewriteLists(admin, topic, running, {});
    isNeeded ||= left.some((entry) => entry !== ALL_REPLICAS || !hasSetRates);
  });
  if (!isNeeded) await setRates(admin, null);
}

/** Gives the entries that the topic's two lists then have. */
async function rewriteLists(
  admin: Admin,
  topic: string,
  running: ReadonlyMap<string, unknown>,
  added: Readonly<Record<string, readonly string[]>>,
): Promise<string[]> {
  const settings = await settingsOf(admin, topic);
  const isMoving = (entry: string): boolean => running.has(nameOf({ topic, partition: parseInt(entry, 10) }));
  const lists = [LEADERS, FOLLOWERS].map((name) => {
    const old = entriesOf(settings, name);
    const next = old.includes(ALL_REPLICAS)
      ? old
      : [...new Set([...old.filter(isMoving), ...(added[name] ?? [])])];
    return { name, next, hasChanged: next.join() !== old.join() };
  });
  const changed = lists.filter(({ hasChanged }) => hasChanged);
  const changes: ConfigChanges = Object.fromEntries(
    changed.map(({ name, next }) => [name, next.join() || null]),
  );
  if (changed.length > 0)
    await admin.alterConfigs({ topic }, changes).catch(excusing('UNKNOWN_TOPIC_OR_PARTITION'));
  return lists.flatMap(({ next }) => next);
}

function entriesOf(settings: readonly ConfigEntry[], list: string): string[] {
  return settings.find(({ name }) => name === list)?.value?.match(/[^\s,]+/g) ?? [];
}
