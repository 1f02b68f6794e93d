import type { Faults } from '@lograft/console';
import type { Host } from '@lograft/host';
import type { Node } from '../node.ts';
import type { HttpConfig, NodeConfig } from '../settings/index.ts';

/** A node that a listener speaks for. */
export interface Member {
  readonly config: NodeConfig;
  /** Undefined while it is opening its directory, or is down. */
  readonly node: Node | undefined;
}

/** What one HTTP listener serves: a node, or under `dev` all of them. */
export interface Site {
  /** Its end is the listener's. */
  readonly host: Host;
  readonly http: HttpConfig;
  /** Asked for each request, since nodes come and go. */
  members(): readonly Member[];
  /** Under `dev` alone. */
  readonly faults?: Faults;
}
