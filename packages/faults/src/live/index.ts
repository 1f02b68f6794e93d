export { holdPort } from './hold-port.ts';
export { MemoryDrive } from './live-disk.ts';
export { type LiveMachine, NO_FAULTS, type Side, Site } from './live-machine.ts';
