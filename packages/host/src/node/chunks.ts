/** What is left of a vectored write that took `count` bytes. None of its chunks is empty. */
export function withoutFirstBytes(chunks: readonly Buffer[], count: number): Buffer[] {
  const rest: Buffer[] = [];
  let toSkip = count;
  for (const chunk of chunks) {
    if (toSkip < chunk.length) rest.push(toSkip === 0 ? chunk : chunk.subarray(toSkip));
    toSkip = Math.max(0, toSkip - chunk.length);
  }
  return rest;
}
