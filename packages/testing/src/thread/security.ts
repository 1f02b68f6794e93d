// TLS, logins and ACLs for clients. Nodes talk among themselves in the clear, on ports that no client is told of.
import { aclCreations } from '@lograft/client';
import { CertificateAuthority } from '@lograft/host/node/certificates';
import { quote } from '@lograft/metadata';
import { CLIENT_LISTENER } from '@lograft/node';
import {
  AlterUserScramCredentials,
  CreateAcls,
  ErrorCode,
  SASL_MECHANISMS,
  saltPassword,
  SCRAM,
  SCRAM_ITERATIONS,
  SCRAM_MECHANISMS,
  scramSalt,
} from '@lograft/protocol';
import type { Certificate, ClusterOptions, Settings } from '../types.ts';
import type { Call } from './call.ts';
import { serve } from './direct.ts';
import { anyMember } from './members.ts';

const SALT_ENTROPY_BYTES = 17;

export function authorityFor({ tls = false }: ClusterOptions): CertificateAuthority | undefined {
  return tls === false ? undefined : new CertificateAuthority();
}

export function securitySettings(
  { tls, sasl, acls }: ClusterOptions,
  authority: CertificateAuthority | undefined,
): Settings {
  const protocol = `${sasl ? 'SASL_' : ''}${authority ? 'SSL' : 'PLAINTEXT'}`;
  const identity = authority?.issue({ subject: 'broker' });
  return {
    'listener.security.protocol.map': `${CLIENT_LISTENER}:${protocol},INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT`,
    ...(authority &&
      identity && {
        'ssl.keystore.key': identity.key,
        'ssl.keystore.certificate.chain': identity.certificateChain,
        'ssl.truststore.certificates': authority.certificate,
      }),
    // Beside SASL, only a listener's own setting counts.
    ...(tls === 'mutual' && {
      [`listener.name.${CLIENT_LISTENER.toLowerCase()}.ssl.client.auth`]: 'required',
    }),
    ...(sasl && { 'sasl.enabled.mechanisms': SASL_MECHANISMS.join() }),
    ...(acls && { 'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer' }),
  };
}

export function issueCertificate({ fleet }: Call, name: string): Certificate {
  const { authority } = fleet.premises;
  if (authority === undefined) throw new Error('issueCertificate needs a cluster that was started with tls.');
  const { key, certificateChain } = authority.issue({
    subject: `CN=${name.replaceAll(',', '\\,')}`,
    hosts: [],
  });
  return { key, cert: certificateChain };
}

export async function addUsers(call: Call): Promise<void> {
  const users = Object.entries(call.fleet.premises.options.sasl?.users ?? {});
  if (users.length === 0) return;
  // One request changes only one credential of a user.
  for (const mechanism of SCRAM_MECHANISMS) {
    const { results } = await call.until(() =>
      call.ask(anyMember(call), async (role) => {
        const { random, work } = role.context.host;
        const upsertions = await Promise.all(
          users.map(async ([name, password]) => {
            const salting = {
              salt: scramSalt(random.bytes(SALT_ENTROPY_BYTES)),
              iterations: SCRAM_ITERATIONS.min,
            };
            const saltedPassword = await saltPassword(work, mechanism, password, salting);
            return { name, mechanism: SCRAM[mechanism].code, ...salting, saltedPassword };
          }),
        );
        return serve(role, AlterUserScramCredentials, { deletions: [], upsertions });
      }),
    );
    const refused = results.find(({ errorCode }) => errorCode !== ErrorCode.NONE);
    if (refused)
      throw new Error(`The user ${quote(refused.user)} cannot be created: ${refused.errorMessage}`);
  }
}

export async function addAcls(call: Call): Promise<void> {
  const { acls, creations } = aclCreations(call.fleet.premises.options.acls ?? []);
  if (creations.length === 0) return;
  const { results } = await call.until(() =>
    call.ask(anyMember(call), (role) => serve(role, CreateAcls, { creations })),
  );
  const position = results.findIndex(({ errorCode }) => errorCode !== ErrorCode.NONE);
  if (position < 0) return;
  throw new Error(
    `The ACL ${JSON.stringify(acls[position])} cannot be created: ${results[position]?.errorMessage}`,
  );
}
