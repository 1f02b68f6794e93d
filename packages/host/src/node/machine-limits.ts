import { totalmem } from 'node:os';

/** A container's limit, where there is one. Without one, Node gives 0 or a huge number. */
export function memoryBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

/** How many files and sockets this process may have open, where the system says. Node tells only in its report. */
export function openFileLimit(): number | undefined {
  const report = process.report.getReport() as { userLimits?: { open_files?: { soft?: unknown } } };
  const limit = report.userLimits?.open_files?.soft;
  return typeof limit === 'number' ? limit : undefined;
}
