/** The directory of a `dev` cluster. It may hold a user's mistake, so nothing is touched that `dev` did not make. */
import { type Disk, DiskError, OperatorError } from '@lograft/host';

/** An empty file, made in one step, whose name says that the directory is ours and for how many brokers. */
const MARKER = /^lograft-dev-(\d+)-brokers$/;
const markerFor = (brokerCount: number): string => `lograft-dev-${brokerCount}-brokers`;
const NODE_DIRECTORY = /^node-\d+$/;
/** What a directory may hold and still count as empty: a lock, and what systems leave everywhere. */
const LITTER = /^(?:\.lock-[\da-f]{12}|\.DS_Store|Thumbs\.db|lost\+found)$/;

export function nodeDirectory(root: string, nodeId: number): string {
  return `${root}/node-${nodeId}`;
}

interface Wish {
  readonly brokerCount: number | undefined;
  /** For a new cluster, when the user named no count. */
  readonly defaultBrokerCount: number;
  readonly reset: boolean;
}

/** Makes the directory ready, locks it for as long as `disk` lasts, and gives the cluster's number of brokers. */
export async function claimDataDirectory(disk: Disk, root: string, wish: Wish): Promise<number> {
  try {
    await disk.makeDirectory(root);
    // Even a lock is a file, which a stranger's directory is spared.
    await readBrokerCount(disk, root);
    await disk.lock(root);
    return await prepare(disk, root, wish);
  } catch (error) {
    if (!(error instanceof DiskError)) throw error;
    const problem =
      error.code === 'ELOCKED' ? 'is in use by another process' : `cannot be used: ${error.message}`;
    throw new OperatorError(`The data directory ${JSON.stringify(root)} ${problem}.`);
  }
}

async function prepare(disk: Disk, root: string, wish: Wish): Promise<number> {
  const found = await readBrokerCount(disk, root);
  const brokerCount = wish.brokerCount ?? (wish.reset ? undefined : found) ?? wish.defaultBrokerCount;
  const marker = `${root}/${markerFor(brokerCount)}`;
  if (found === undefined) {
    await writeFile(disk, marker, '');
  } else if (wish.reset) {
    await removeNodes(disk, root);
    await disk.rename(`${root}/${markerFor(found)}`, marker);
  } else if (found !== brokerCount) {
    throw new OperatorError(
      `${JSON.stringify(root)} holds a cluster made with --brokers ${found}; ` +
        `add --reset to delete its data and start again with ${brokerCount}.`,
    );
  }
  if (!(await disk.size(`${root}/.gitignore`))) await writeFile(disk, `${root}/.gitignore`, '*\n');
  return brokerCount;
}

/** Undefined for an empty directory. */
async function readBrokerCount(disk: Disk, root: string): Promise<number | undefined> {
  const names = await disk.list(root);
  const count = names.map((name) => MARKER.exec(name)?.[1]).find((digits) => digits !== undefined);
  if (count !== undefined) return Number(count);
  if (names.every((name) => LITTER.test(name))) return undefined;
  throw new OperatorError(
    `${JSON.stringify(root)} holds files that lograft dev did not make, so give --data-dir a new or empty directory.`,
  );
}

async function removeNodes(disk: Disk, root: string): Promise<void> {
  const paths = (await disk.list(root))
    .filter((name) => NODE_DIRECTORY.test(name))
    .map((name) => `${root}/${name}`);
  // `lograft server` may have been pointed at one of them.
  for (const path of paths) await (await disk.lock(path)).release();
  for (const path of paths) await disk.remove(path);
}

async function writeFile(disk: Disk, path: string, text: string): Promise<void> {
  const file = await disk.open(path, 'write');
  await file.write([Buffer.from(text)], 0).finally(() => file.close());
}
