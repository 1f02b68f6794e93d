/** A bug of ours. It stops the node, so bad input must never be able to raise one. */
export class InvariantError extends Error {
  override readonly name = 'InvariantError';
}

/** A reason not to run that the operator can fix. Its message is one sentence, shown without a stack. */
export class OperatorError extends Error {
  override readonly name = 'OperatorError';
}

/** Data that is intact, but that a later release wrote. It must never be repaired, skipped or set aside as damage. */
export class NewerFormatError extends OperatorError {
  /** As in: "`subject` has `found`, but this release of Lograft knows only `known`". */
  constructor(subject: string, found: string, known: string) {
    super(
      `${subject} has ${found}, but this release of Lograft knows only ${known}: run the release that wrote it, or a later one.`,
    );
  }
}

export function invariant(holds: boolean, claim: string): asserts holds {
  if (!holds) throw new InvariantError(`broken invariant: ${claim}`);
}

export function unreachable(value: never): never {
  throw new InvariantError(`unexpected case: ${JSON.stringify(value)}`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
