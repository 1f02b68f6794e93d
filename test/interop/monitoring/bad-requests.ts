import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Cluster, freePort, lograft, run, Subprocess, waitFor } from '../../support/index.ts';
import { httpGet, nodesWithHttp, scrape } from '../../support/metrics.ts';
import { useCluster } from '../../support/use-cluster.ts';

const request = (line: string, ...headers: string[]): string =>
  [`${line} HTTP/1.1`, 'Host: localhost', ...headers, '', ''].join('\r\n');

export async function badRequestCases(): Promise<void> {
  const { nodes, urlOf } = await nodesWithHttp(1);
  const url = urlOf(1);
  const cluster = await useCluster({ nodes });

  /** `closed` gives all that the node sent before it hung up. */
  function send(bytes: string) {
    const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
    onTestFinished(() => void socket.destroy());
    let received = '';
    socket.on('data', (chunk) => (received += String(chunk))).write(bytes);
    return { socket, closed: new Promise<string>((resolve) => socket.on('close', () => resolve(received))) };
  }

  test.for([
    ['bytes that are not HTTP', '\0\0\0\x0a\0\x12\0\0\0\0\0\x01\0\0', 400],
    ['huge headers', request('GET /metrics', `X: ${'x'.repeat(17_000)}`), 431],
    ['a host that is none', 'GET /metrics HTTP/1.1\r\nHost: [\r\nConnection: close\r\n\r\n', 400],
    ['a body without a size', request('POST /metrics', 'Transfer-Encoding: chunked'), 411],
    ['a huge body', request('POST /metrics', 'Content-Length: 5000000'), 413],
    ['a body that never comes', request('POST /health', 'Content-Length: 10'), '4'],
  ] as const)('%s: the connection closes, and the node serves on', async ([, bytes, status]) => {
    expect(await send(bytes).closed).toMatch(new RegExp(`^HTTP/1.1 ${status}`));
    expect((await httpGet(`${url}/ready`)).status).toBe(200);
  });

  test('scrapers that hang up halfway leave the next one unharmed, and the log as it was', async () => {
    const lineCount = cluster.node(1).log.length;
    for (let round = 0; round < 10; round++) {
      const { socket } = send(request('GET /metrics'));
      await once(socket, round % 2 === 0 ? 'connect' : 'data');
      socket.resetAndDestroy();
    }
    expect((await httpGet(`${url}/metrics`, { method: 'HEAD' })).status).toBe(200);
    expect((await scrape(url)).sum('lograft_ready')).toBe(1);
    expect(cluster.node(1).log.slice(lineCount)).toEqual([]);
  });

  test('of 300 idle connections 256 are kept, and a newcomer still gets in', async () => {
    const sockets = Array.from({ length: 300 }, () => send('GET /').socket);
    const openCount = (): number => sockets.filter(({ closed }) => !closed).length;
    await waitFor('the oldest to be closed', openCount, { until: (count) => count === 256 });
    expect((await httpGet(`${url}/health`)).status).toBe(200);
    await waitFor('the log', () => cluster.node(1).log.join().includes('made way for a newer one'));
  });

  test.runIf(process.env.LOGRAFT_TEST_FULL)('a request that is never finished is timed out', async () => {
    const { socket, closed } = send('GET /metrics HTTP/1.1\r\nX: ');
    const dripping = setInterval(() => socket.write('x'), 1000);
    expect(await closed.finally(() => clearInterval(dripping))).toBe('');
  });

  test('a bad address, or a port that is taken, is refused in one sentence', async () => {
    const planned = await Cluster.create({ nodes: 1 });
    onTestFinished(() => planned.destroy());
    const { settingsFile, address } = planned.node(1);
    const port = await freePort();
    const squatter = createServer().listen(port, '127.0.0.1');
    onTestFinished(() => void squatter.close());
    const server = (value: string) => lograft('server', settingsFile, '--override', `http.listener=${value}`);
    for (const [command, cause] of [
      [server('8092'), /http\.listener.*host:port/],
      [server(address), /http\.listener has port \d+, which listeners gives to PLAINTEXT/],
      [server(`https://127.0.0.1:${port}`), /keystore/],
      [server(`127.0.0.1:${port}`), /HTTP listener .* is already in use/],
      [
        lograft('dev', '--ephemeral', '--port', '0', '--http-port', `${port}`),
        /HTTP listener .* is already in use/,
      ],
    ] as const) {
      const { exitCode, stdout, stderr } = await run(command);
      expect({ exitCode, said: stdout + stderr }).toEqual({
        exitCode: 1,
        said: expect.stringMatching(cause),
      });
    }
  });

  test('under dev, one listener speaks for every node', async () => {
    const port = await freePort();
    const dev = new Subprocess(
      lograft('dev', '--ephemeral', '--port', '0', '--http-port', `${port}`, '--json'),
    );
    onTestFinished(() => dev.signal('SIGKILL'));
    const { httpUrl } = JSON.parse(await dev.line((line) => line.includes('httpUrl')));
    expect(httpUrl).toBe(`http://localhost:${port}`);
    const all = await scrape(httpUrl);
    expect(all.values('lograft_ready')).toEqual([1, 1, 1]);
    expect(all.text.match(/^# TYPE lograft_ready /gm)).toHaveLength(1);
    dev.signal('SIGINT');
    expect((await dev.end()).exitCode).toBe(0);
  });
}
