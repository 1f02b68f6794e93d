// What the applications in Node share: the options `tls` and `sasl`, from $ACCESS.
import { readFileSync } from 'node:fs';

const { truststoreFile, keystoreFile, login } = JSON.parse(process.env.ACCESS ?? '{}');
const own = keystoreFile && readFileSync(keystoreFile, 'utf8');

export const security = {
  ...(truststoreFile && {
    tls: { ca: readFileSync(truststoreFile, 'utf8'), ...(own && { key: own, cert: own }) },
  }),
  ...(login && { sasl: login }),
};
