import type { AclOperation, Api, Refusal, Reply, RequestOf } from '@lograft/protocol';
import { refusal } from '@lograft/protocol';

type Operation = keyof typeof AclOperation;

interface Access {
  mayOnCluster(operation: Operation): boolean;
}

/** Stands between a request and its handler while ACLs are on, and passes to `serve` only what the caller may do. */
export type Screen<A extends Api> = (
  request: RequestOf<A>,
  access: Access,
  serve: (request: RequestOf<A>) => Promise<Reply<A>>,
) => Reply<A> | Promise<Reply<A>>;

/** For an API that needs one right on the cluster, and nothing else. */
export function onCluster<A extends Api>(
  operation: Operation,
  refuse: (denial: Refusal, request: RequestOf<A>) => Reply<A>,
): Screen<A> {
  return (request, access, serve) =>
    access.mayOnCluster(operation)
      ? serve(request)
      : refuse(refusal('CLUSTER_AUTHORIZATION_FAILED', 'Cluster authorization failed.'), request);
}
