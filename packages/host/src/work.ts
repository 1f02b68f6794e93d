/** A pure function that may run on another thread. Its input and output are plain data and bytes. */
export interface Job<Input, Output> {
  readonly name: string;
  /** Bytes cross threads as `Uint8Array`, and an error keeps only its message: return refusals as values. */
  run(input: Input): Output;
}

/** Runs what is too slow for the event loop. A caller that knows its input is small calls `job.run` itself. */
export interface Work {
  /** The caller leaves the input's bytes alone until this settles. */
  run<Input, Output>(job: Job<Input, Output>, input: Input): Promise<Output>;
}
