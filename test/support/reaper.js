// Outlives the process that started it, then ends and removes what that process left behind.
// Each line of input is the whole current list; the input ends when the parent does, however it dies.
import { rmSync } from 'node:fs';
import { createInterface } from 'node:readline';

let leftovers = { pids: [], directories: [] };
for await (const line of createInterface({ input: process.stdin })) leftovers = JSON.parse(line);

for (const pid of leftovers.pids) {
  try {
    process.kill(pid, 'SIGKILL');
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}
for (const path of leftovers.directories) {
  rmSync(path, { recursive: true, force: true, maxRetries: 5 });
}
