import { isEnding, type Transaction } from '@lograft/coordinator';
import { quote } from '@lograft/metadata';
import { type Call, expectThat } from './call.ts';

/** A coordinator answers a commit before it writes the markers, so a reader that came at once would miss it. */
export async function expectEnded(call: Call, matters: (transaction: Transaction) => boolean): Promise<void> {
  for (const member of call.fleet.members) {
    const listed = await call.ask(member, ({ context }) => context.transactions.list());
    if ('ok' in listed) {
      // One that is short of replicas stays so, and none of its transactions can end.
      expectThat(
        listed.error !== 'COORDINATOR_LOAD_IN_PROGRESS',
        `${member.name} is loading its transactions`,
      );
      continue;
    }
    for (const [id, transaction] of listed) {
      const { state, startMs, timeoutMs } = transaction;
      const isOverdue = state === 'Ongoing' && call.startWallMs - startMs > timeoutMs;
      const isAwaited = (isEnding(transaction) || isOverdue) && startMs <= call.startWallMs;
      expectThat(!isAwaited || !matters(transaction), `the transaction of ${quote(id)} is still in ${state}`);
    }
  }
}
