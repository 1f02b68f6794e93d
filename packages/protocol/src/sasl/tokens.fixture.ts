import {
  parseClientFinal,
  parseClientFirst,
  parsePlain,
  parseServerFinal,
  parseServerFirst,
} from './tokens.ts';

/** By name, for the fuzzing. */
export const tokenParsers = {
  parsePlain,
  parseClientFirst,
  parseServerFirst,
  parseClientFinal,
  parseServerFinal,
};
