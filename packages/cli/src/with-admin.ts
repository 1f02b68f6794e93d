import { Admin, ClientError, type ClientErrorCode } from '@lograft/client/node';
import { clientOptions, commandConfigOf } from './client-options.ts';
import type { ConnectionFlags } from './flags.ts';

const TIMEOUT_MS = 30_000;

export async function withAdmin(
  flags: ConnectionFlags & { readonly timeout?: number | undefined },
  use: (admin: Admin) => Promise<void>,
): Promise<void> {
  const options = clientOptions(flags, await commandConfigOf(flags));
  const admin = new Admin({ ...options, timeoutMs: flags.timeout ?? options.timeoutMs ?? TIMEOUT_MS });
  await use(admin).finally(() => admin.close());
}

export function hasCode(error: unknown, code: ClientErrorCode): error is ClientError {
  return error instanceof ClientError && error.code === code;
}
