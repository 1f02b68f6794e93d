import type { Caller } from '@lograft/protocol';

export type Connection = Pick<Caller, 'onClose'>;

/** The open connections that each member of one group has used. */
export class MemberConnections {
  /** With the way to stop watching each. */
  private readonly byMember = new Map<string, Map<Connection, () => void>>();

  constructor(
    private readonly isMember: (memberId: string) => boolean,
    private readonly onAllClosed: (memberId: string) => void,
  ) {}

  note(memberId: string, connection: Connection): void {
    if (!this.isMember(memberId)) return;
    const open = this.byMember.get(memberId) ?? this.add(memberId);
    if (open.has(connection)) return;
    const stopWatching = connection.onClose(() => {
      open.delete(connection);
      if (open.size > 0) return;
      this.byMember.delete(memberId);
      this.onAllClosed(memberId);
    });
    open.set(connection, stopWatching);
  }

  close(): void {
    for (const memberId of this.byMember.keys()) this.forget(memberId);
  }

  /** A connection may outlive any number of members, so each new one clears away those that have gone. */
  private add(memberId: string): Map<Connection, () => void> {
    for (const other of this.byMember.keys()) if (!this.isMember(other)) this.forget(other);
    const open = new Map<Connection, () => void>();
    this.byMember.set(memberId, open);
    return open;
  }

  private forget(memberId: string): void {
    for (const stopWatching of this.byMember.get(memberId)?.values() ?? []) stopWatching();
    this.byMember.delete(memberId);
  }
}
