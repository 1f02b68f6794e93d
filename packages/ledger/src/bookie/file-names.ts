const padded = (number: number): string => String(number).padStart(20, '0');

export const identityPath = (directory: string): string => `${directory}/store`;

export const checkpointPath = (directory: string): string => `${directory}/checkpoint`;

export const journalPath = (directory: string, basePosition: number): string =>
  `${directory}/${padded(basePosition)}.journal`;

export const entryLogPath = (directory: string, id: number): string => `${directory}/${padded(id)}.entries`;

/** An index is named for the size of the log that it describes, so a new one never overwrites the one in force. */
export const indexPath = (directory: string, id: number, sizeBytes: number): string =>
  `${directory}/${padded(id)}-${sizeBytes}.index`;

/** The base positions of the journal's files, ascending. */
export function journalsAmong(names: readonly string[]): number[] {
  return names.filter((name) => /^\d{20}\.journal$/.test(name)).map((name) => parseInt(name, 10));
}

/** Of an entry log or its index. Only an index has a size. */
export function parseLogName(name: string): { id: number; sizeBytes: number | undefined } | undefined {
  const [, id, size] = /^(\d{20})(?:\.entries|-(\d{1,15})\.index)$/.exec(name) ?? [];
  return id === undefined ? undefined : { id: Number(id), sizeBytes: size ? Number(size) : undefined };
}
