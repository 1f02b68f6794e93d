import { OperatorError } from '@lograft/host';
import { readInteger, readNamed } from '../flags.ts';

/** `subject` reads like `lograft ledgers info`. */
export function readId(subject: string, text: string, max: number): number {
  if (text === '') throw new OperatorError(`${subject} needs an ID.`);
  return readNamed(subject, text, (given) => readInteger(given, 0, max));
}

export function refuseId(subject: string, text: string): void {
  if (text !== '') throw new OperatorError(`${subject} did not expect ${JSON.stringify(text)}.`);
}

export function refuseFlags<Given extends object>(
  subject: string,
  flags: Given,
  names: readonly (keyof Given & string)[],
): void {
  const stray = names.find((name) => flags[name] !== undefined && flags[name] !== false);
  if (stray !== undefined) throw new OperatorError(`--${stray} cannot be used with ${subject}.`);
}
