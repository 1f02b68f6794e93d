import type { Substitution } from './runner/bundle.ts';

export interface Break {
  readonly name: string;
  readonly substitutions: readonly Substitution[];
}

export function edit(file: string, from: string, to: string): Substitution {
  return { file: `packages/${file.replace('/', '/src/')}.ts`, from, to };
}

export function breaking(name: string, ...substitutions: Substitution[]): Break {
  return { name, substitutions };
}
