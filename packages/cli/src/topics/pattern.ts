import { OperatorError } from '@lograft/host';

/** As Kafka reads `--topic`: a comma means "or", spaces and outer quotes do not count, and the whole name must match. */
export function topicPattern(text: string): RegExp {
  const source = text
    .replaceAll(',', '|')
    .replaceAll(' ', '')
    .replaceAll(/^["']+|["']+$/g, '');
  try {
    // Compiled alone first, or `a)|(b` would break out of the anchors.
    return new RegExp(`^(?:${new RegExp(source).source})$`);
  } catch {
    throw new OperatorError(`--topic takes a name or a regular expression, not ${JSON.stringify(text)}.`);
  }
}
