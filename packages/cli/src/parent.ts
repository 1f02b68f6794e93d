const POLL_INTERVAL_MS = 100;

/** Calls `onGone` once the process that started this one has ended, however it ended. */
export function watchParent(parentId: number, onGone: () => void): void {
  const timer = setInterval(() => {
    if (isParent(parentId)) return;
    clearInterval(timer);
    onGone();
  }, POLL_INTERVAL_MS).unref();
}

function isParent(id: number): boolean {
  // Unix hands an orphan to another process, even while the dead parent's id is still taken. Windows does not.
  if (process.platform !== 'win32') return process.ppid === id;
  try {
    return process.kill(id, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}
