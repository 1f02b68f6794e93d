export {
  type Acl,
  type AclFilter,
  aclKey,
  checkAcl,
  checkAclFilter,
  describeAcl,
  MAX_ACLS_PER_REQUEST,
  passesFilter,
} from './acl.ts';
export {
  ANONYMOUS,
  Authorizer,
  type AuthorizerConfig,
  DENIED,
  type Operation,
  resourceOfSettings,
  type ResourceType,
  type Subject,
} from './authorizer.ts';
export { AddAcls, RemoveAcls } from './controller-apis.ts';
