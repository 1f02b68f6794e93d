import type { Refusal } from '@lograft/protocol';

const MAX_ATTEMPTS = 3;

/**
 * A broker can go down between a placement and the controller's check of it. The image is by then as new as the
 * refusal, so the topics whose brokers the client did not choose are tried again. One outcome for each, in order.
 */
export async function placingAgain<Topic, Outcome extends { readonly ok: true }>(
  topics: readonly Topic[],
  isPlacedHere: (topic: Topic) => boolean,
  attempt: (topics: readonly Topic[]) => Promise<(Outcome | Refusal)[]>,
  attemptsLeft = MAX_ATTEMPTS,
): Promise<(Outcome | Refusal)[]> {
  const outcomes = await attempt(topics);
  const isOutdated = topics.map((topic, position) => {
    const outcome = outcomes[position];
    return outcome?.ok === false && outcome.error === 'INVALID_REPLICA_ASSIGNMENT' && isPlacedHere(topic);
  });
  if (attemptsLeft === 1 || !isOutdated.includes(true)) return outcomes;
  const outdated = topics.filter((_, position) => isOutdated[position]);
  const again = await placingAgain(outdated, isPlacedHere, attempt, attemptsLeft - 1);
  return outcomes.map((outcome, position) => (isOutdated[position] ? (again.shift() ?? outcome) : outcome));
}
