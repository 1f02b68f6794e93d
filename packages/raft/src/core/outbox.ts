import type { Message } from './messages.ts';

/** Only a disk that has hung fills this. Raft copes with the loss of any message. */
const MAX_HELD_MESSAGES = 1024;

/** Holds each promise back until the state behind it is durable, so that no crash can make it a lie. */
export class Outbox {
  private ready: Message[] = [];
  private behindThisWrite: Message[] = [];
  private behindNextWrite: Message[] = [];

  send(message: Message): void {
    this.ready.push(message);
  }

  sendWhenDurable(message: Message): void {
    if (this.behindNextWrite.length < MAX_HELD_MESSAGES) this.behindNextWrite.push(message);
  }

  /** All the state there is has now been given to the disk. */
  coverByWrite(): void {
    this.behindThisWrite.push(
      ...this.behindNextWrite.splice(0, MAX_HELD_MESSAGES - this.behindThisWrite.length),
    );
  }

  /** What was given to the disk is durable. */
  release(): Message[] {
    return this.behindThisWrite.splice(0);
  }

  /** In a new term, entries that were about to be acknowledged may be replaced before they reach the disk. */
  dropHeld(): void {
    this.behindThisWrite = [];
    this.behindNextWrite = [];
  }

  takeReady(): Message[] {
    return this.ready.splice(0);
  }
}
