import { type Flags, integerFlag, switchFlag, textFlag } from '../flags.ts';

export const DEFAULT_BROKERS = 3;
export const MAX_PORT = 65_535;

export const devFlags = {
  brokers: {
    ...integerFlag('brokers', 'How many brokers to run', 1, 32),
    defaultDescription: `as many as last time, or ${DEFAULT_BROKERS}`,
  },
  port: {
    ...integerFlag('port', "The first broker's port; the others count up from it", 1, MAX_PORT),
    default: '9092',
  },
  'data-dir': { ...textFlag('data-dir', 'Where to keep the data'), default: '.lograft' },
  reset: switchFlag('Delete the data first'),
};

export type DevFlags = Flags<typeof devFlags>;
