// The script of the thread behind the `Work` port.
import { serveJobs } from '@lograft/host/node';
import { recordJobs } from '@lograft/protocol';

serveJobs(recordJobs);
