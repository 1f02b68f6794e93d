import { relative, sep } from 'node:path';
import { formatEndpoint } from '@lograft/host';
import { type Layout, LOOPBACK } from '@lograft/node';

/** For programs. It gives the advertised host as it is, since `localhost` may lead a client to the wrong family. */
export function addressLine({ advertisedHost: host, ports }: Layout, httpUrl: string): string {
  const bootstrapServers = ports.map((port) => formatEndpoint({ host, port })).join(',');
  return `${JSON.stringify({ bootstrapServers, httpUrl })}\n`;
}

export function greeting(layout: Layout, httpUrl: string, whereDataIs: string): string {
  const { ports } = layout;
  const isDefault = layout.host === 'localhost' && layout.advertisedHost === LOOPBACK;
  const addresses = ports.map((port) =>
    formatEndpoint({ host: isDefault ? 'localhost' : layout.advertisedHost, port }),
  );
  const [first] = addresses;
  const lograft = ownCommand();
  const isImplied = first === (process.env.LOGRAFT_BOOTSTRAP_SERVER || 'localhost:9092');
  const flags = `${isImplied ? '' : `--bootstrap-server ${first} `}--topic hello`;
  const warning = /^(?:localhost|::1|127(?:\.\d+){3})$/.test(layout.host)
    ? ''
    : `\nIt listens on ${layout.host}, and whoever can reach that may read, write and delete everything.\n`;
  return `Lograft is ready, with ${ports.length === 1 ? 'one broker' : `${ports.length} brokers`}.

  Bootstrap servers  ${addresses.join(',')}
  Console            ${httpUrl}
  Data               ${whereDataIs}
${warning}
Point any Kafka client at it, or try this in another terminal:

  echo world | ${lograft} produce ${flags}
  ${lograft} consume ${flags} --from-beginning

Ctrl-C stops it.
`;
}

/** What to type to run this program again from the same directory. */
function ownCommand(): string {
  const [, script = ''] = process.argv;
  if (process.env.npm_command === 'exec') return 'npx lograft';
  const path = relative('.', script).replaceAll(sep, '/');
  if (path.startsWith('node_modules/')) return 'npx lograft';
  return path === 'bin/lograft.js' ? `node ${path}` : 'lograft';
}
