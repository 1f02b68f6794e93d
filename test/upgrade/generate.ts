// Writes the data directories of this release's newest format version. Those of earlier versions are left alone.
import { THIS_RELEASE } from '@lograft/metadata';
import { liveALife } from './life.ts';
import { writeStored } from './stored-cluster.ts';

const files = await liveALife();
console.log(`Wrote ${files.size} files to ${writeStored(THIS_RELEASE.maxFormat, files)}`);
