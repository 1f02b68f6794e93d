/** What a power cut does to all that was not synced: a mix drawn from the seed, or the loss of every bit. */
export type PowerLoss = 'seeded' | 'lose-unsynced';
