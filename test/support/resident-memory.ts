import { existsSync, readFileSync } from 'node:fs';
import { output } from './subprocess.ts';

/** The physical memory that a process holds. */
export async function residentMebibytes(pid: number): Promise<number> {
  return (await residentKibibytes(pid)) / 1024;
}

async function residentKibibytes(pid: number): Promise<number> {
  const status = `/proc/${pid}/status`;
  if (existsSync(status)) return Number(/^VmRSS:\s+(\d+)/m.exec(readFileSync(status, 'utf8'))?.[1]);
  if (process.platform !== 'win32') return Number(await output(['ps', '-o', 'rss=', '-p', `${pid}`]));
  const query = `(Get-Process -Id ${pid}).WorkingSet64`;
  return Number(await output(['powershell', '-NoProfile', '-Command', query])) / 1024;
}
