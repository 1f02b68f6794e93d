import type { Api, Service } from '@lograft/protocol';
import type { Screen } from '../access/screen.ts';

/** What a request does and to what, in the terms of Kafka's ACLs. */
export interface Access {
  readonly operation:
    | 'Read'
    | 'Write'
    | 'Create'
    | 'Delete'
    | 'Alter'
    | 'Describe'
    | 'DescribeConfigs'
    | 'AlterConfigs'
    | 'IdempotentWrite'
    | 'ClusterAction';
  readonly resource: 'Topic' | 'Group' | 'TransactionalId' | 'Cluster';
}

/** A handler declares its access and never checks it: that is for the dispatcher alone. */
export interface Handler extends Service {
  readonly access: Access | Screen<Api>;
}

export function defineHandler<A extends Api>(
  api: A,
  access: Access | Screen<A>,
  handle: Service<A>['handle'],
): Handler {
  return { api, access, handle } as Handler;
}

/** Mounts an API that nodes speak among themselves. */
export function peerHandler(service: Service): Handler {
  return defineHandler(service.api, { operation: 'ClusterAction', resource: 'Cluster' }, (request, call) =>
    service.handle(request, call),
  );
}
