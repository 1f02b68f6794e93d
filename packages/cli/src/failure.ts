import { inspect } from 'node:util';
import { OperatorError } from '@lograft/host';
import { Interrupted } from './interrupts.ts';
import { OutputClosed, tell } from './output.ts';

/** What a shell reports for a program that SIGINT ended. */
const INTERRUPTED_EXIT_CODE = 130;

/** Ends a command whose answer, which it has printed, is no. */
export class AnsweredNo extends Error {
  override readonly name = 'AnsweredNo';
}

/** A failure of the user's or of the surroundings, as against a bug of ours. Those of the surroundings have a code. */
export function isExpected(error: unknown): error is Error {
  if (error instanceof OperatorError) return true;
  return error instanceof Error && 'code' in error && !String(error.code).startsWith('ERR_');
}

/** Tells the user why a command ended, and gives the exit code. Only a bug shows a stack. */
export async function reportFailure(error: unknown): Promise<number> {
  if (error instanceof OutputClosed) return 0;
  if (error instanceof AnsweredNo) return 1;
  if (error instanceof Interrupted) return INTERRUPTED_EXIT_CODE;
  await tell(isExpected(error) ? error.message.replaceAll('\n', '\\n') : inspect(error));
  return 1;
}
