export interface Random {
  bytes(count: number): Buffer;
  /** A uniform integer from 0 to `bound` - 1, for a `bound` of at most 2^32. */
  below(bound: number): number;
}

/** A 128-bit id in Kafka's text form. Like Kafka's, it never starts with a dash, which would read as a flag. */
export function randomUuid(random: Random): string {
  return random.bytes(16).toString('base64url').replace(/^-/, 'A');
}
