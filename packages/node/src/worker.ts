// The script of the thread behind the `Work` port.
import { serveJobs } from '@lograft/host/node';
import { recordJobs, saltPasswordJob } from '@lograft/protocol';

serveJobs([...recordJobs, saltPasswordJob]);
