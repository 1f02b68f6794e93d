export const reverse = {
  name: 'reverse',
  run: ({ bytes, label }: { bytes: Uint8Array; label: string }) => ({
    bytes: Buffer.from(bytes).reverse() as Uint8Array,
    label,
    gotBuffer: Buffer.isBuffer(bytes),
  }),
};

export const explode = {
  name: 'explode',
  run(message: string): never {
    throw Object.assign(new RangeError(message), { code: 'LOST' });
  },
};
