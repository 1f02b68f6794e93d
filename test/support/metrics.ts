// Asks a node's HTTP listener, and reads Prometheus's text format.
import { once } from 'node:events';
import { type IncomingHttpHeaders, type IncomingMessage, request as requestPlainly } from 'node:http';
import { request as requestSecurely, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import type { NodeOptions } from './cluster-node.ts';
import { freePort } from './ports.ts';

export interface HttpReply {
  readonly status: number | undefined;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

type Labels = Record<string, string | number>;

const SERIES = /^(\w+)(?:\{(.*)\})? (\S+)$/s;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

/** The options of nodes that each have an HTTP listener, and the URL of each by its id. */
export async function nodesWithHttp(
  count: number,
  scheme: 'http' | 'https' = 'http',
): Promise<{ nodes: NodeOptions[]; urls: string[]; urlOf: (nodeId: number) => string }> {
  const urls: string[] = [];
  while (urls.length < count) urls.push(`${scheme}://127.0.0.1:${await freePort()}`);
  return {
    nodes: urls.map((url) => ({ settings: { 'http.listener': url } })),
    urls,
    urlOf: (nodeId) => urls[nodeId - 1] as string,
  };
}

/** One request, on a connection of its own. */
export async function httpGet(url: string, options: RequestOptions = {}): Promise<HttpReply> {
  const request = (url.startsWith('https:') ? requestSecurely : requestPlainly)(url, {
    agent: false,
    ...options,
  });
  const [response] = (await once(request.end(), 'response')) as [IncomingMessage];
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

export async function scrape(url: string, options: RequestOptions = {}): Promise<Scrape> {
  const { status, body } = await httpGet(`${url}/metrics`, options);
  if (status !== 200) throw new Error(`${url}/metrics answered ${status}: ${body}`);
  return new Scrape(body);
}

/** The series of several nodes, in their order. */
export async function scrapeAll(urls: readonly string[], options: RequestOptions = {}): Promise<Scrape> {
  const scrapes = await Promise.all(urls.map((url) => scrape(url, options)));
  return new Scrape(scrapes.map((each) => each.text).join(''));
}

export class Scrape {
  readonly series: { name: string; labels: Record<string, string>; value: number }[] = [];

  constructor(readonly text: string) {
    for (const line of text.split('\n').filter((each) => each !== '' && !each.startsWith('#'))) {
      const [, name, pairs = '', value = ''] = SERIES.exec(line) ?? [];
      if (name === undefined) throw new Error(`Not a series: ${line}`);
      const labels = [...pairs.matchAll(LABEL)].map(([, label = '', escaped = '']): [string, string] => [
        label,
        escaped.replaceAll(/\\(.)/g, (_, char: string) => (char === 'n' ? '\n' : char)),
      ]);
      this.series.push({
        name,
        labels: Object.fromEntries(labels),
        value: Number(value.replace('Inf', 'Infinity')),
      });
    }
  }

  /** Of the series of that name that have these labels, among others. */
  values(name: string, labels: Labels = {}): number[] {
    const wanted = Object.entries(labels);
    return this.series
      .filter(
        (each) =>
          each.name === name && wanted.every(([label, value]) => each.labels[label] === String(value)),
      )
      .map(({ value }) => value);
  }

  /** Undefined if there is no such series. */
  sum(name: string, labels: Labels = {}): number | undefined {
    const values = this.values(name, labels);
    return values.length === 0 ? undefined : values.reduce((sum, value) => sum + value);
  }

  /** Every value that a label has, sorted. */
  named(label: string): string[] {
    return [...new Set(this.series.flatMap(({ labels }) => labels[label] ?? []))].sort();
  }
}
