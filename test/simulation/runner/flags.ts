import { availableParallelism } from 'node:os';
import { parseArgs, type ParseArgsConfig } from 'node:util';

/** Reads the command line, or exits with the usage. */
export function readFlags<const Options extends NonNullable<ParseArgsConfig['options']>>(
  usage: string,
  options: Options,
) {
  const refuse = (reason: string): never => {
    console.error(`${reason}\n${usage}`);
    process.exit(2);
  };
  const parse = () => {
    try {
      return parseArgs({ options: { ...options, workers: { type: 'string' } } }).values as Record<
        string,
        string | undefined
      >;
    } catch (error) {
      return refuse((error as Error).message);
    }
  };
  const values = parse();
  const number = (name: (keyof Options & string) | 'workers', least: number): number | undefined => {
    const text = values[name];
    if (text === undefined) return undefined;
    if (!/^\d{1,15}$/.test(text) || Number(text) < least)
      refuse(`--${name} must be a whole number from ${least} up.`);
    return Number(text);
  };
  return {
    number,
    text: (name: keyof Options & string) => values[name],
    refuse,
    workerCount: number('workers', 1) ?? availableParallelism(),
  };
}
