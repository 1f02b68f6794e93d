// What the simulator looks at, beyond the package's exports.
export { AppendMarkers, EnlistPartitions } from './transactions/peer-apis.ts';
