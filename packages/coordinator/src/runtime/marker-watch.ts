interface Traffic {
  watcherCount: number;
  /** Markers that have been queued, and those of them that have since been appended or refused. */
  queuedCount: number;
  settledCount: number;
}

/**
 * Tells whether a marker crossed a check with the transaction coordinator. The check is then void: a write that
 * went ahead would open a transaction that nobody is going to end.
 */
export class MarkerWatch {
  /** Only producers with a check or a marker under way. */
  private readonly byProducer = new Map<bigint, Traffic>();

  /** Begins before the check. The function that it gives ends the watch, and says whether the check holds. */
  watch(producerId: bigint): () => boolean {
    const traffic = this.trafficOf(producerId);
    const { settledCount } = traffic;
    traffic.watcherCount++;
    return () => {
      traffic.watcherCount--;
      this.forgetIfIdle(producerId, traffic);
      return traffic.queuedCount === settledCount;
    };
  }

  /** Gives the function to call once the marker is appended or refused. */
  onQueued(producerId: bigint): () => void {
    const traffic = this.trafficOf(producerId);
    traffic.queuedCount++;
    return () => {
      traffic.settledCount++;
      this.forgetIfIdle(producerId, traffic);
    };
  }

  private trafficOf(producerId: bigint): Traffic {
    const traffic = this.byProducer.get(producerId) ?? { watcherCount: 0, queuedCount: 0, settledCount: 0 };
    this.byProducer.set(producerId, traffic);
    return traffic;
  }

  private forgetIfIdle(producerId: bigint, { watcherCount, queuedCount, settledCount }: Traffic): void {
    if (watcherCount === 0 && queuedCount === settledCount) this.byProducer.delete(producerId);
  }
}
