// Chooses brokers for partitions. It serves for replicas and for leaders, and wants, in this order:
//
//   1. each partition on as many racks as it can be;
//   2. each topic even over the brokers, since topics differ too much in size and traffic to stand in for each other;
//   3. the brokers' totals even;
//   4. the fewest changes.
//
// Each choice is a unit of flow: partition → its share of a rack → the topic's share of a broker → the broker → the end.
import { Arc, minimize, Vertex } from './flow.ts';

/** The longest chain of changes that is worth one step towards even totals. */
const BROKER_WEIGHT = 64;

export interface Choice {
  readonly topic: string;
  /** The brokers that it has whatever happens. */
  readonly fixed: readonly number[];
  /** How many more it is to have, of `candidates`, which must be enough and include none of `fixed`. */
  readonly count: number;
  readonly candidates: readonly number[];
  /** To choose one of these is no change. */
  readonly present: readonly number[];
}

/** One way for a partition's unit to go. */
interface Route {
  readonly brokerId: number;
  readonly isPresent: boolean;
  /** The one arc that is this route's alone. */
  readonly own: Arc;
  readonly arcs: readonly Arc[];
}

/** For each choice, the candidates that it gets. A broker that `racks` lacks shares a rack with none. */
export function spread(choices: readonly Choice[], racks: ReadonlyMap<number, string>): number[][] {
  const network = new Network(choices, racks);
  const routes = choices.map((choice) => network.routesOf(choice));
  for (const [index, { count }] of choices.entries()) fill(routes[index] as Route[], count);
  // Single swaps do nearly all of the work at little cost, and leave the exact search few cycles to find.
  while (routes.filter(swapOnce).length > 0);
  minimize(network.arcs);
  return routes.map((own) => own.filter(isTaken).map(({ brokerId }) => brokerId));
}

class Network {
  readonly arcs: Arc[] = [];
  private readonly end = new Vertex();
  private readonly totals = new Map<number, Arc>();
  private readonly topicShares = new Map<string, Arc>();
  private readonly topicWeight: number;
  private readonly rackWeight: number;

  constructor(
    choices: readonly Choice[],
    private readonly racks: ReadonlyMap<number, string>,
  ) {
    // No load can exceed this, so one step at a level outweighs all below it.
    const maxLoad = choices.reduce((sum, { fixed, count }) => sum + fixed.length + count, 1);
    this.topicWeight = BROKER_WEIGHT * maxLoad;
    this.rackWeight = this.topicWeight * maxLoad;
  }

  routesOf({ topic, fixed, count, candidates, present }: Choice): Route[] {
    for (const id of fixed) for (const arc of this.loadsOf(topic, id)) arc.fixed += 1;
    if (count === 0) return [];
    const start = new Vertex();
    const rackShares = new Map<string, Arc>();
    return candidates.map((brokerId) => {
      const rack = this.racks.get(brokerId);
      const rackShare =
        rack === undefined
          ? undefined
          : this.arcFor(rackShares, rack, () => new Arc(start, new Vertex(), this.rackWeight));
      if (rackShare) rackShare.fixed = fixed.filter((id) => this.racks.get(id) === rack).length;
      const loads = this.loadsOf(topic, brokerId);
      const isPresent = present.includes(brokerId);
      const own = new Arc(rackShare?.to ?? start, loads[0].from, 1, 1);
      own.fixed = isPresent ? 0 : 1;
      this.arcs.push(own);
      return { brokerId, isPresent, own, arcs: rackShare ? [rackShare, own, ...loads] : [own, ...loads] };
    });
  }

  private loadsOf(topic: string, brokerId: number): [topicShare: Arc, total: Arc] {
    const total = this.arcFor(this.totals, brokerId, () => new Arc(new Vertex(), this.end, BROKER_WEIGHT));
    const newShare = (): Arc => new Arc(new Vertex(), total.from, this.topicWeight);
    return [this.arcFor(this.topicShares, `${brokerId} ${topic}`, newShare), total];
  }

  private arcFor<Key>(known: Map<Key, Arc>, key: Key, create: () => Arc): Arc {
    let arc = known.get(key);
    if (arc === undefined) {
      known.set(key, (arc = create()));
      this.arcs.push(arc);
    }
    return arc;
  }
}

function fill(routes: readonly Route[], count: number): void {
  const kept = routes.filter(({ isPresent }) => isPresent).slice(0, count);
  for (const route of kept) send(route, 1);
  for (let filled = kept.length; filled < count; filled += 1) send(cheapestFree(routes), 1);
}

/** Makes the one exchange of a broker that saves most, and says whether there was any. */
function swapOnce(routes: readonly Route[]): boolean {
  let best: { from: Route; to: Route; saving: number } | undefined;
  for (const from of routes.filter(isTaken)) {
    send(from, -1);
    const to = cheapestFree(routes);
    const saving = priceOf(from) - priceOf(to);
    if (saving > (best?.saving ?? 0)) best = { from, to, saving };
    send(from, 1);
  }
  if (best === undefined) return false;
  send(best.from, -1);
  send(best.to, 1);
  return true;
}

function cheapestFree(routes: readonly Route[]): Route {
  return routes
    .filter((route) => !isTaken(route))
    .reduce((best, route) => (priceOf(route) < priceOf(best) ? route : best));
}

function priceOf({ arcs }: Route): number {
  return arcs.reduce((sum, arc) => sum + arc.priceOfNext, 0);
}

function isTaken({ own }: Route): boolean {
  return own.flow > 0;
}

function send({ arcs }: Route, units: number): void {
  for (const arc of arcs) arc.flow += units;
}
