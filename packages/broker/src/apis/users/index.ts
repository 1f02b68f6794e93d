import { alterUserScramCredentials } from './alter-user-scram-credentials.ts';
import { describeClientQuotas } from './describe-client-quotas.ts';
import { describeUserScramCredentials } from './describe-user-scram-credentials.ts';

export const userApis = [describeUserScramCredentials, alterUserScramCredentials, describeClientQuotas];
