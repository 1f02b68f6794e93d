import { type Disk, DiskError } from '@lograft/host';

/** A directory that we may not open, or that cannot be synced, is not one in which we have made a name. */
const NOT_OURS = new Set(['EACCES', 'EPERM', 'EINVAL', 'EROFS']);

/** Makes durable the names in a directory, and each name on the path to it, any of which may be new. */
export async function syncPath(disk: Disk, path: string): Promise<void> {
  await disk.syncDirectory(path);
  await disk.syncDirectory(`${path}/..`);
  const depth = path.split('/').filter((name) => name !== '').length;
  for (let level = 2; level <= depth; level++) {
    await disk.syncDirectory(path + '/..'.repeat(level)).catch((error: unknown) => {
      if (!(error instanceof DiskError && NOT_OURS.has(error.code))) throw error;
    });
  }
}
