// Gives a secured cluster users and ACLs by raw requests, so that it works on Apache Kafka too.
import { pbkdf2Sync, randomBytes } from 'node:crypto';
import {
  AclOperation,
  AclPatternType,
  AclPermissionType,
  AclResourceType,
  AlterUserScramCredentials,
  CreateAcls,
  DeleteAcls,
  DescribeAcls,
  DescribeUserScramCredentials,
  errorName,
} from '@lograft/protocol';
import type { Login } from './access.ts';
import { anyBroker, only } from './admin.ts';
import type { ClusterNode } from './cluster-node.ts';
import type { Cluster } from './cluster.ts';
import { ask } from './raw-connection.ts';
import { waitFor } from './wait.ts';

const HASHES = [
  { mechanism: 1, digest: 'sha256', keyBytes: 32 },
  { mechanism: 2, digest: 'sha512', keyBytes: 64 },
];
const ITERATIONS = 4096;

/** The name may be `*`. */
export type Right = readonly [keyof typeof AclOperation, keyof typeof AclResourceType, name: string];

/** What it takes to write to a topic, and to read it in the group of the same name. */
export function rightsToUse(name: string): Right[] {
  return [
    ['WRITE', 'TOPIC', name],
    ['READ', 'TOPIC', name],
    ['READ', 'GROUP', name],
  ];
}

/** Makes a user with both SCRAM hashes, and waits until every broker knows it. */
export async function addUser(cluster: Cluster, username: string): Promise<Login> {
  const password = `secret-of-${username}`;
  // A request may name a user only once.
  for (const { mechanism, digest, keyBytes } of HASHES) {
    const salt = randomBytes(16);
    const saltedPassword = pbkdf2Sync(password, salt, ITERATIONS, keyBytes, digest);
    const upsertions = [{ name: username, mechanism, iterations: ITERATIONS, salt, saltedPassword }];
    const request = { deletions: [], upsertions };
    check((await ask(anyBroker(cluster), AlterUserScramCredentials, 0, request)).results);
  }
  await waitForHashes(cluster, username, HASHES.length);
  return { mechanism: 'SCRAM-SHA-512', username, password };
}

/** Deletes a user that `addUser` made, and waits until no running broker knows it. */
export async function deleteUser(cluster: Cluster, name: string): Promise<void> {
  for (const { mechanism } of HASHES) {
    const request = { deletions: [{ name, mechanism }], upsertions: [] };
    check((await ask(anyBroker(cluster), AlterUserScramCredentials, 0, request)).results);
  }
  await waitForHashes(cluster, name, 0);
}

/** Adds an ACL for each right, and waits until every broker knows them. */
export async function allow(cluster: Cluster, principal: string, rights: readonly Right[]): Promise<void> {
  const creations = rights.map(([operation, resourceType, resourceName]) => ({
    principal,
    host: '*',
    permissionType: AclPermissionType.ALLOW,
    operation: AclOperation[operation],
    resourceType: AclResourceType[resourceType],
    resourceName,
    resourcePatternType: AclPatternType.LITERAL,
  }));
  check((await ask(anyBroker(cluster), CreateAcls, 3, { creations })).results);
  for (const { operation, permissionType, resourceType, resourceName } of creations) {
    const filter = { resourceTypeFilter: resourceType, resourceNameFilter: resourceName, hostFilter: null };
    const request = { ...filter, principalFilter: principal, operation, permissionType };
    await onEveryBroker(
      cluster,
      `the ACLs of ${principal}`,
      async (broker) => (await ask(broker, DescribeAcls, 3, request)).resources.length > 0,
    );
  }
}

/** Deletes all of a principal's ACLs, and waits until no running broker knows them. */
export async function revoke(cluster: Cluster, principal: string): Promise<void> {
  const filter = {
    principalFilter: principal,
    hostFilter: null,
    permissionType: AclPermissionType.ANY,
    operation: AclOperation.ANY,
    resourceTypeFilter: AclResourceType.ANY,
    resourceNameFilter: null,
    patternTypeFilter: AclPatternType.ANY,
  };
  check((await ask(anyBroker(cluster), DeleteAcls, 3, { filters: [filter] })).filterResults);
  await onEveryBroker(
    cluster,
    `that ${principal} has no ACLs`,
    async (broker) => (await ask(broker, DescribeAcls, 3, filter)).resources.length === 0,
  );
}

function waitForHashes(cluster: Cluster, name: string, count: number): Promise<void> {
  return onEveryBroker(cluster, `that ${name} has ${count} hashes`, async (broker) => {
    const { results } = await ask(broker, DescribeUserScramCredentials, 0, { users: [{ name }] });
    return only(results).credentialInfos.length === count;
  });
}

function check(results: readonly { errorCode: number; errorMessage: string | null }[]): void {
  const failed = results.find(({ errorCode }) => errorCode !== 0);
  if (failed !== undefined) throw new Error(`${errorName(failed.errorCode)}: ${failed.errorMessage}`);
}

async function onEveryBroker(
  cluster: Cluster,
  what: string,
  knows: (broker: ClusterNode) => Promise<boolean>,
): Promise<void> {
  for (const broker of cluster.brokers.filter(({ running }) => running))
    await waitFor(`broker ${broker.id} to know ${what}`, () => knows(broker));
}
