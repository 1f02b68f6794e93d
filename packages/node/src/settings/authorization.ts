import type { AuthorizerConfig } from '@lograft/metadata';
import { boolean, honoured, shaped } from '@lograft/metadata/settings';
import type { GivenSettings } from './given-settings.ts';

const STANDARD_AUTHORIZER = 'org.apache.kafka.metadata.authorizer.StandardAuthorizer';

export const authorization = {
  isOn: honoured(
    'authorizer.class.name',
    shaped(`${STANDARD_AUTHORIZER}, or nothing`, (text) =>
      [STANDARD_AUTHORIZER, ''].includes(text) ? text !== '' : undefined,
    ),
    '',
    `${STANDARD_AUTHORIZER} switches ACLs on, and then what none allows is denied. Give every node the same.`,
  ),
  superUsers: honoured(
    'super.users',
    shaped('principals with semicolons between them, such as User:alice;User:bob', parsePrincipals),
    null,
    'The principals whom no ACL binds. With ACLs on or off, they may also act as nodes.',
  ),
  allowsIfNoAcl: honoured(
    'allow.everyone.if.no.acl.found',
    boolean,
    'false',
    'Open to everybody a resource that no ACL covers. It never lets anybody act as a node.',
  ),
};

export function resolveAuthorization(given: GivenSettings): AuthorizerConfig {
  return {
    isOn: given.value(authorization.isOn),
    superUsers: new Set(given.optional(authorization.superUsers)),
    allowsIfNoAcl: given.value(authorization.allowsIfNoAcl),
  };
}

/** Not by commas, which a certificate's subject has. */
function parsePrincipals(text: string): string[] | undefined {
  const principals = text.split(';').flatMap((each) => each.trim() || []);
  return principals.every((principal) => principal.includes(':')) ? principals : undefined;
}
