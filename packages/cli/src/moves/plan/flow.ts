// The cheapest flow through a network whose arcs get dearer with each unit that they carry.
// A flow is the cheapest exactly when no cycle of changes to it has a negative price.

export class Vertex {
  distance = 0;
  /** The arc by which the search last found a cheaper way here, along it or against it. */
  via: Arc | undefined;
  walk: Vertex | undefined;
}

/** Its nth unit, counted from 0, costs n times its weight. So parallel arcs are cheapest when their loads are even. */
export class Arc {
  /** Units that count towards the price, and cannot be moved. */
  fixed = 0;
  flow = 0;

  constructor(
    readonly from: Vertex,
    readonly to: Vertex,
    private readonly weight: number,
    readonly capacity = Infinity,
  ) {}

  get priceOfNext(): number {
    return this.weight * (this.fixed + this.flow);
  }

  get priceOfLast(): number {
    return this.priceOfNext - this.weight;
  }
}

/** Reroutes the flow until it is the cheapest. Each round saves at least 1, and takes a few passes over the arcs. */
export function minimize(arcs: readonly Arc[]): void {
  const vertices = [...new Set(arcs.flatMap(({ from, to }) => [from, to]))];
  for (let cycles; (cycles = findSavings(vertices, arcs)).length > 0;) {
    for (const vertex of cycles) {
      const arc = vertex.via as Arc;
      arc.flow += arc.to === vertex ? 1 : -1;
    }
  }
}

/** Bellman-Ford, which stops as soon as its paths close. Gives the vertices of disjoint cycles of a negative price. */
function findSavings(vertices: readonly Vertex[], arcs: readonly Arc[]): Vertex[] {
  for (const vertex of vertices) {
    vertex.distance = 0;
    vertex.via = undefined;
  }
  while (relax(arcs)) {
    const cycles = verticesOnCycles(vertices);
    if (cycles.length > 0) return cycles;
  }
  return [];
}

function relax(arcs: readonly Arc[]): boolean {
  let hasChanged = false;
  const reach = (vertex: Vertex, distance: number, arc: Arc): void => {
    if (distance >= vertex.distance) return;
    vertex.distance = distance;
    vertex.via = arc;
    hasChanged = true;
  };
  for (const arc of arcs) {
    if (arc.flow < arc.capacity) reach(arc.to, arc.from.distance + arc.priceOfNext, arc);
    if (arc.flow > 0) reach(arc.from, arc.to.distance - arc.priceOfLast, arc);
  }
  return hasChanged;
}

function verticesOnCycles(vertices: readonly Vertex[]): Vertex[] {
  const found = new Set<Vertex>();
  for (const vertex of vertices) vertex.walk = undefined;
  for (const start of vertices) {
    let vertex: Vertex | undefined = start;
    for (; vertex !== undefined && vertex.walk === undefined; vertex = before(vertex)) vertex.walk = start;
    // A walk that meets itself has gone round a cycle.
    if (vertex?.walk !== start || vertex.via === undefined) continue;
    for (; vertex !== undefined && !found.has(vertex); vertex = before(vertex)) found.add(vertex);
  }
  return [...found];
}

function before(vertex: Vertex): Vertex | undefined {
  const { via } = vertex;
  return via?.to === vertex ? via.from : via?.to;
}
