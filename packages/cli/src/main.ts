import { reportFailure } from './failure.ts';
import { Interrupts } from './interrupts.ts';

// First of all, so that a Ctrl-C while the rest loads is a request to stop like any other.
const interrupts = new Interrupts();

try {
  const { runCommandLine } = await import('./command-line.ts');
  await runCommandLine(process.argv.slice(2), interrupts);
} catch (error) {
  process.exitCode = await reportFailure(error);
}
// A command has flushed its output by now. An open stdin, or work that a signal cut short, must not hold the process.
process.exit();
