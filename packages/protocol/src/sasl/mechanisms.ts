export const SCRAM_MECHANISMS = ['SCRAM-SHA-256', 'SCRAM-SHA-512'] as const;
export const SASL_MECHANISMS = ['PLAIN', ...SCRAM_MECHANISMS] as const;

export type ScramMechanism = (typeof SCRAM_MECHANISMS)[number];
export type SaslMechanism = (typeof SASL_MECHANISMS)[number];

/** `code` names the mechanism in the APIs that manage users. */
export const SCRAM = {
  'SCRAM-SHA-256': { code: 1, hash: 'sha256', keyBytes: 32 },
  'SCRAM-SHA-512': { code: 2, hash: 'sha512', keyBytes: 64 },
} as const;

/** Kafka's bounds. Fewer make a password cheap to guess; more let one side keep the other busy. */
export const SCRAM_ITERATIONS = { min: 4096, max: 16_384 } as const;

export interface Account {
  readonly username: string;
  readonly password: string;
}

export interface SaslCredentials extends Account {
  readonly mechanism: SaslMechanism;
}

export function isSaslMechanism(name: string): name is SaslMechanism {
  return SASL_MECHANISMS.some((mechanism) => mechanism === name);
}

export function scramMechanismOf(code: number): ScramMechanism | undefined {
  return SCRAM_MECHANISMS.find((mechanism) => SCRAM[mechanism].code === code);
}
