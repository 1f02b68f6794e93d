// What a node gives its console. That is a bundle of its own, so no class is shared, and only plain values cross.
import type { Endpoint, Host } from '@lograft/host';
import type { FaultAction, NodeView } from './contract.ts';

/** Whom ACLs are applied to. */
export interface Subject {
  readonly principal: string;
  /** The browser's, and not the node's. */
  readonly address: string;
}

type SignIn =
  | (Subject & { readonly ok: true; readonly isCurrent: () => boolean })
  | { readonly ok: false; readonly status: 401 | 403 | 503; readonly message: string };

/** Whoever sent one request. */
export interface Visitor {
  readonly address: string;
  readonly isEncrypted: boolean;
  /** By what the request itself carries, such as a certificate. */
  identify(): Promise<SignIn>;
  signIn(name: string, password: string): Promise<SignIn>;
}

export type Relayed =
  | { readonly ok: true; readonly frame: Buffer }
  | { readonly ok: false; readonly cause: string };

export interface Brokers {
  /** Where to ask about the cluster, the best informed first. */
  guides(): Endpoint[];
  /** Has a broker serve one request as the subject's. The request's frame lacks its length, and the response's has it. */
  relay(broker: Endpoint, subject: Subject, frame: Buffer, signal: AbortSignal): Promise<Relayed>;
}

export interface Faults {
  /** Every node, even while none is running. */
  nodes(): Pick<NodeView, 'id' | 'roles' | 'address' | 'fault'>[];
  /** Rejects with a message for the user if the node cannot start again. */
  inject(nodeId: number, action: FaultAction): Promise<void>;
}

export interface Surroundings {
  readonly host: Pick<Host, 'clock' | 'random' | 'work' | 'logger'>;
  readonly brokers: Brokers;
  readonly needsSignIn: boolean;
  readonly isReadOnly: boolean;
  /** Undefined if the request's `Host` is one by which a browser may have come. */
  whyNotOwnHost(headers: Headers): string | undefined;
  /** Under `lograft dev` alone. */
  readonly faults: Faults | undefined;
}
