/** The values that occur more than once. Kafka refuses each mention of a thing that a request names twice. */
export function repeatsIn<T>(values: readonly T[]): Set<T> {
  const seen = new Set<T>();
  const repeated = new Set<T>();
  for (const value of values) (seen.has(value) ? repeated : seen).add(value);
  return repeated;
}
