import { Admin, ClientError, type ClientErrorCode } from '@lograft/client/node';
import { clientOptions } from './client-options.ts';
import type { bootstrapServerFlag, Flags } from './flags.ts';

const TIMEOUT_MS = 30_000;

export async function withAdmin(
  flags: Flags<typeof bootstrapServerFlag> & { readonly timeout?: number | undefined },
  use: (admin: Admin) => Promise<void>,
): Promise<void> {
  const admin = new Admin({ ...clientOptions(flags), timeoutMs: flags.timeout ?? TIMEOUT_MS });
  await use(admin).finally(() => admin.close());
}

export function hasCode(error: unknown, code: ClientErrorCode): error is ClientError {
  return error instanceof ClientError && error.code === code;
}
