import {
  ANONYMOUS,
  type Image,
  type Operation,
  principalOf,
  type ResourceType,
  type Subject,
} from '@lograft/metadata';
import { CLUSTER_RESOURCE_NAME } from '@lograft/protocol';
import { bitsOf, OPERATIONS } from '../cluster-description.ts';
import { limitPartitions } from '../locate.ts';
import type { Gate } from './gate.ts';

/** What the caller of one request may do. */
export class Access {
  constructor(
    private readonly gate: Gate,
    private readonly apiName: string,
    readonly version: number,
    private readonly subject: Subject,
  ) {}

  get image(): Image {
    return this.gate.parts.image;
  }

  /** For what the caller asked to do: a "no" is logged. */
  may(operation: Operation, type: ResourceType, name = CLUSTER_RESOURCE_NAME): boolean {
    if (this.has(operation, type, name)) return true;
    this.gate.denials.add(this.apiName, this.subject, operation, type, name);
    return false;
  }

  /** For what the caller may see, or a right that another can stand in for: a "no" is not logged. */
  has(operation: Operation, type: ResourceType, name = CLUSTER_RESOURCE_NAME): boolean {
    return this.gate.parts.authorizer.allows(this.subject, operation, type, name);
  }

  mayActAsNode(): boolean {
    return this.gate.admitsAsNode(this.apiName, this.subject);
  }

  isNode(): boolean {
    return this.gate.isNode(this.subject);
  }

  /**
   * With ACLs off anybody may change users, but to set the password of one that counts as a node is to become a node.
   * A cluster that has no security yet must still be able to get its super users.
   */
  mayChangeUser(username: string): boolean {
    const { gate, subject } = this;
    const { authorizer, hasOwnPrincipal } = gate.parts;
    if (authorizer.isOn || (subject.principal === ANONYMOUS && !hasOwnPrincipal)) return true;
    return (
      !gate.isNode({ principal: principalOf(username), address: subject.address }) || this.mayActAsNode()
    );
  }

  writesSomeTopic(): boolean {
    return this.gate.parts.authorizer.allowsWritingSomeTopic(this.subject);
  }

  /** The value of an authorized-operations field. */
  operationsOn(type: keyof typeof OPERATIONS, name = CLUSTER_RESOURCE_NAME): number {
    if (type === 'CLUSTER' && !this.has('DESCRIBE', type)) return 0;
    return bitsOf(OPERATIONS[type].filter((operation) => this.has(operation, type, name)));
  }

  /** Tells which topics the caller may know of. It can outlive the request, and does not keep the connection alive. */
  topicFilter(): (topic: string) => boolean {
    const { authorizer } = this.gate.parts;
    const subject = { principal: this.subject.principal, address: this.subject.address };
    return (topic) => authorizer.allows(subject, 'DESCRIBE', 'TOPIC', topic);
  }

  /** Parts the items of a request into those to serve, and the reply's entries for those that `refuse` refuses. */
  split<Item, Entry>(items: readonly Item[], refuse: (item: Item) => Entry | undefined): [Item[], Entry[]] {
    // What is refused never reaches the handler, whose own limit would not count it.
    limitPartitions(this.gate.parts, [items]);
    const [allowed, refused]: [Item[], Entry[]] = [[], []];
    for (const item of items) {
      const entry = refuse(item);
      if (entry === undefined) allowed.push(item);
      else refused.push(entry);
    }
    return [allowed, refused];
  }
}
