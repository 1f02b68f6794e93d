import { type Call, expectThat } from './call.ts';
import type { Fleet } from './fleet.ts';
import type { TestNode } from './test-node.ts';

/** Of one try at a decision. A call's own limit bounds the tries. */
export const CONTROLLER_TIMEOUT_MS = 5000;

export function anyMember({ fleet }: Call): TestNode {
  const [member] = fleet.members;
  expectThat(member !== undefined, 'no broker is in the cluster');
  return member;
}

/** Whichever broker a client asks, it hears of all that the controller has decided. */
export function expectSpread({ controller, members }: Fleet): void {
  const indexOf = ({ node }: TestNode): number => node?.cluster.quorum.appliedIndex ?? -1;
  for (const member of members)
    expectThat(indexOf(member) >= indexOf(controller), `${member.name} lacks the newest metadata`);
}
