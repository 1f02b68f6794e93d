/** Counts connections, in all or by address, against a limit. */
export class ConnectionQuota {
  private readonly counts = new Map<string, number>();

  /** `refusal` says why one more than `limit` is too many. */
  private constructor(
    private readonly keyOf: (address: string) => string,
    private readonly limitOf: (address: string) => number,
    private readonly refusal: (limit: number, address: string) => string,
  ) {}

  static total(limit: number, holder: string, settingName: string): ConnectionQuota {
    return new ConnectionQuota(
      () => '',
      () => limit,
      () => `${holder} already has ${settingName} (${limit})`,
    );
  }

  static perAddress(usual: number, overrides: ReadonlyMap<string, number>): ConnectionQuota {
    return new ConnectionQuota(
      (address) => address,
      (address) => overrides.get(address) ?? usual,
      (limit, address) =>
        `its address already has max.connections.per.ip${overrides.has(address) ? '.overrides' : ''} (${limit})`,
    );
  }

  /** Why there is no room for one more, if there is none. */
  refusalOf(address: string): string | undefined {
    const limit = this.limitOf(address);
    return (this.counts.get(this.keyOf(address)) ?? 0) < limit ? undefined : this.refusal(limit, address);
  }

  add(address: string, change: 1 | -1): void {
    const key = this.keyOf(address);
    const count = (this.counts.get(key) ?? 0) + change;
    if (count === 0) this.counts.delete(key);
    else this.counts.set(key, count);
  }
}
