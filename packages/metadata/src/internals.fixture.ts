// What tests outside this package look into.
export { parseSubnet, subnetHolds } from './acls/hosts.ts';
export { decodeRecords, KINDS } from './records.ts';
