import { expect, test } from 'vitest';
import { sleep } from '../clock.ts';
import { createClientPorts } from './client-ports.ts';

test("a client's ports report a callback that throws, and go on working", async () => {
  const failures: unknown[] = [];
  const { clock } = createClientPorts((error) => failures.push(error), undefined);
  const bug = new Error('bug');
  clock.after(0, () => {
    throw bug;
  });
  await sleep(clock, 5);
  expect(failures).toEqual([bug]);
});

test('disconnecting fails a connection that is still being made', async () => {
  const { network, disconnect, fail } = createClientPorts(expect.unreachable, undefined);
  const listener = await createClientPorts(fail, undefined).network.listen(
    { host: '127.0.0.1', port: 0 },
    (socket) => socket.close(),
  );
  const connecting = network.connect({ host: '127.0.0.1', port: listener.port }, 60_000);
  disconnect();
  await expect(connecting).rejects.toMatchObject({ code: 'reset' });
  listener.close();
});
