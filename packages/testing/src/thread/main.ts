// The script of the thread that runs the clusters. Each port that it is sent is one cluster's.
import { type MessagePort, parentPort } from 'node:worker_threads';
import { Session } from './session.ts';

parentPort?.on('message', (port: MessagePort) => new Session(port).listen());
