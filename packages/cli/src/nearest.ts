import { closest } from 'fastest-levenshtein';

/** The name that was most likely meant. A name cut short is taken for that, however much of it is missing. */
export function nearest(given: string, names: readonly string[]): string {
  const word = given.toLowerCase();
  const completions = names.filter((name) => name.toLowerCase().startsWith(word));
  return closest(word, completions.length > 0 ? completions : names);
}
