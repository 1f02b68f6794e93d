import type { Host } from '@lograft/host';
import type { Authorizer, Image, Subject } from '@lograft/metadata';
import { type Caller, CLUSTER_RESOURCE_NAME } from '@lograft/protocol';
import type { BrokerConfig } from '../context.ts';
import { DenialLog } from './denial-log.ts';

export interface GateParts {
  readonly authorizer: Authorizer;
  readonly image: Image;
  readonly config: Pick<BrokerConfig, 'maxPartitionsPerCluster'>;
  /** Whether this node goes by the principal when it dials another. */
  readonly isOwnPrincipal: (principal: string) => boolean;
  /** False where it proves nothing when it dials. */
  readonly hasOwnPrincipal: boolean;
}

/** All that a node's dispatchers need in order to decide who may do what. */
export class Gate {
  readonly denials: DenialLog;

  constructor(
    host: Pick<Host, 'clock' | 'logger'>,
    readonly parts: GateParts,
  ) {
    this.denials = new DenialLog(host);
  }

  isNode(subject: Subject & Partial<Pick<Caller, 'isPeerOnly'>>): boolean {
    if (subject.isPeerOnly === true) return true;
    return this.parts.isOwnPrincipal(subject.principal) || this.parts.authorizer.actsAsNode(subject);
  }

  /** Like `isNode`, and logs a "no". */
  admitsAsNode(apiName: string, subject: Subject): boolean {
    if (this.isNode(subject)) return true;
    this.denials.add(apiName, subject, 'CLUSTER_ACTION', 'CLUSTER', CLUSTER_RESOURCE_NAME);
    return false;
  }
}
