// A record's value says who sent it and how, so that a log can be judged by itself.

/** `retried` is retried without idempotence, and `once` is never retried. */
export type Delivery = 'idempotent' | 'retried' | 'once';

export function formatValue(
  delivery: Delivery,
  producer: string,
  number: number,
  paddingBytes: number,
): string {
  return `${delivery}:${producer}:${number}:${'.'.repeat(paddingBytes)}`;
}

/** What stands before the delivery is a key. */
export function parseValue(value: string) {
  const [delivery, producer, number] = value.replace(/^\w+[=!]/, '').split(':');
  return { delivery: delivery as Delivery, producer, number: Number(number) };
}
