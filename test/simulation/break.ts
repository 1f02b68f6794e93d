import type { Substitution } from './runner/bundle.ts';
import type { Plan } from './simulator/plan.ts';

export interface Break {
  readonly name: string;
  readonly substitutions: readonly Substitution[];
  /** Seeds whose plan lacks this part are not worth running. */
  readonly needs?: keyof Plan;
}

export function edit(file: string, from: string, to: string): Substitution {
  return { file: `packages/${file.replace('/', '/src/')}.ts`, from, to };
}

export function breaking(name: string, ...substitutions: Substitution[]): Break {
  return { name, substitutions };
}

export function needing(needs: keyof Plan, breaks: readonly Break[]): Break[] {
  return breaks.map((each) => ({ ...each, needs }));
}
