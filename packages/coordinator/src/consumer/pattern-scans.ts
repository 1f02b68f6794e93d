import type { Timer } from '@lograft/host';
import type { GroupContext } from '../group.ts';
import { compilePattern, type Pattern } from './pattern.ts';
import { PatternRecord } from './records.ts';
import type { GroupState } from './state.ts';

/** A step is one instruction on one character. This is enough for a usual pattern and a thousand topics. */
const STEPS_PER_TURN = 1_000_000;
const STEPS_TO_COMPILE_AN_INSTRUCTION = 200;
const STEPS_TO_BEGIN_A_MATCH = 500;
const PAUSE_MS = 10;

interface Scan {
  readonly text: string;
  readonly pattern: Pattern;
  /** A live view: it also yields the topics that are created meanwhile. */
  readonly topics: Iterator<{ readonly name: string }>;
  readonly matched: Set<string>;
}

/** Finds the topics that a group's patterns match. What does not fit one turn goes on later, between other work. */
export class PatternScans {
  private readonly due = new Set<string>();
  /** By pattern, what the last member to be heard with it may see. Until there is one, a pattern keeps its matches. */
  private readonly filters = new Map<string, (topic: string) => boolean>();
  private scan: Scan | undefined;
  private pause: Timer | undefined;

  constructor(
    private readonly context: GroupContext,
    private readonly state: GroupState,
    /** Called when a later turn has changed what a pattern matches. */
    private readonly onLateChange: () => void,
  ) {}

  /** A member that has this pattern is being heard. */
  lookAs(text: string, isVisible: (topic: string) => boolean = () => true): void {
    if (!this.filters.has(text)) this.due.add(text);
    this.filters.set(text, isVisible);
  }

  /** A member has given up a pattern. Empty or null is none. */
  release(before: string | null): void {
    if (!before || this.state.patterns.has(before)) return;
    this.due.delete(before);
    this.filters.delete(before);
    if (this.scan?.text === before) this.scan = undefined;
    if (this.state.matches.has(before))
      this.context.emit(PatternRecord.record({ groupId: this.context.groupId, pattern: before }, null));
  }

  repeatAll(): void {
    for (const text of this.filters.keys()) this.due.add(text);
  }

  /** Takes a turn, unless one is scheduled. Returns whether it changed what a pattern matches. */
  run(): boolean {
    if (this.pause !== undefined) return false;
    let hasChanged = false;
    for (let steps = 0; steps < STEPS_PER_TURN;) {
      if (this.scan === undefined) {
        const [text] = this.due;
        if (text === undefined) return hasChanged;
        steps += this.begin(text);
        continue;
      }
      const { text, pattern, topics, matched } = this.scan;
      const topic = topics.next();
      if (topic.done === true) {
        hasChanged = this.finish(this.scan) || hasChanged;
        continue;
      }
      const { name } = topic.value;
      if (pattern.matches(name) && this.filters.get(text)?.(name)) matched.add(name);
      steps += pattern.size * name.length + STEPS_TO_BEGIN_A_MATCH;
    }
    this.pause = this.context.after(PAUSE_MS, () => {
      this.pause = undefined;
      if (this.run()) this.onLateChange();
    });
    return hasChanged;
  }

  /** Returns the steps that it took. */
  private begin(text: string): number {
    this.due.delete(text);
    const pattern = compilePattern(text);
    // It was checked on arrival, so only one from a log written under other limits fails. That keeps its matches.
    if (!pattern.ok) return STEPS_PER_TURN;
    this.scan = { text, pattern, topics: this.context.image.topics.values(), matched: new Set() };
    return pattern.size * STEPS_TO_COMPILE_AN_INSTRUCTION;
  }

  private finish({ text, matched }: Scan): boolean {
    this.scan = undefined;
    const known = this.state.matches.get(text);
    const isSame = (known?.size ?? 0) === matched.size && [...matched].every((name) => known?.has(name));
    if (known === undefined || !isSame) {
      const value = { topicNames: [...matched], version: 0, timestamp: this.context.wallMs() };
      this.context.emit(PatternRecord.record({ groupId: this.context.groupId, pattern: text }, value));
    }
    return !isSame;
  }
}
