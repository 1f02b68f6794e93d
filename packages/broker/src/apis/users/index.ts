import { alterUserScramCredentials } from './alter-user-scram-credentials.ts';
import { describeClientQuotas } from './describe-client-quotas.ts';
import { describeUserScramCredentials } from './describe-user-scram-credentials.ts';
import { saslAuthenticate, saslHandshake } from './sasl.ts';

export const userApis = [
  saslHandshake,
  saslAuthenticate,
  describeUserScramCredentials,
  alterUserScramCredentials,
  describeClientQuotas,
];
