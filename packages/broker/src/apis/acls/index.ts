import { createAcls } from './create-acls.ts';
import { deleteAcls } from './delete-acls.ts';
import { describeAcls } from './describe-acls.ts';

export const aclApis = [describeAcls, createAcls, deleteAcls];
