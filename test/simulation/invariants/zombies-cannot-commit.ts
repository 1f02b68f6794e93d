import type { Ownership } from '../simulator/group-wiretap.ts';
import type { Invariant } from '../simulator/watcher.ts';

export const zombiesCannotCommit: Invariant = {
  name: 'once a partition has a new owner, no commit of an earlier owner is accepted',
  watch() {
    const ownerships: Ownership[] = [];
    return {
      onOwnership: (ownership) => void ownerships.push(ownership),
      onOffsetAnswered({ partition, member, epoch, era, offset, sentAt, error }) {
        if (error !== 'NONE') return;
        const successor = ownerships.find(
          (each) =>
            each.partition === partition &&
            each.member !== member &&
            each.era === era &&
            each.epoch >= epoch &&
            each.toldAt < sentAt,
        );
        if (successor === undefined) return;
        return `${member} committed ${offset} of ${partition} in epoch ${epoch}, which ${successor.member} got in ${successor.epoch}`;
      },
    };
  },
};
