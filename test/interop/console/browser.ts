// Chromium, and the checks that every view of the console must pass.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { AxeResults } from 'axe-core';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { waitFor } from '../../support/index.ts';
import { installNodeClients } from '../clients/install.ts';

const PROGRAMS = ['chromium', 'chromium-browser', 'google-chrome'];
const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];
const WIDE = { width: 1280, height: 800 };
const NARROW = { width: 375, height: 740 };
const SCREENSHOTS = process.env.LOGRAFT_TEST_SCREENSHOTS;

function findChromium(): string {
  const directories = (process.env.PATH ?? '').split(delimiter);
  const found = PROGRAMS.flatMap((name) => directories.map((each) => join(each, name))).find(existsSync);
  const path = process.env.LOGRAFT_TEST_CHROMIUM ?? found;
  if (path !== undefined) return path;
  throw new Error('Chromium is missing. Try `sudo apt-get install chromium`, or set LOGRAFT_TEST_CHROMIUM.');
}

/**
 * A browser for the tests of one file. A test fails if its tab asks anything of another origin, or logs an error that
 * `expectedErrors` does not match. Chromium logs every refused request as one.
 */
export function useBrowser(): (url: string, expectedErrors?: RegExp) => Promise<Tab> {
  let browser: Browser;
  beforeAll(async () => {
    await installNodeClients();
    const { chromium } = await import('playwright-core');
    browser = await chromium.launch({ executablePath: findChromium(), args: FLAGS });
  });
  afterAll(() => browser?.close());

  return async (url, expectedErrors) => {
    // A secured test cluster has an authority of its own.
    const page = await browser.newPage({ viewport: WIDE, ignoreHTTPSErrors: true, timezoneId: 'UTC' });
    page.setDefaultTimeout(60_000);
    const errors: string[] = [];
    page.on('pageerror', (error) => errors.push(error.stack ?? error.message));
    page.on('console', (message) => {
      if (message.type() === 'error') errors.push(`${message.text()} at ${message.location().url}`);
    });
    page.on('request', (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) errors.push(`Asked for ${request.url()}`);
    });
    onTestFinished(async ({ task }) => {
      const unexpected = errors.filter((error) => !expectedErrors?.test(error));
      if (task.result?.state === 'fail') console.error(await page.locator('body').ariaSnapshot());
      await page.close();
      expect(unexpected).toEqual([]);
    });
    await page.goto(url);
    return new Tab(page);
  };
}

/** Finds things as a person does: by their role and their words. */
export class Tab {
  constructor(readonly page: Page) {}

  go(fragment: string): Promise<unknown> {
    return this.page.goto(new URL(fragment, this.page.url()).href);
  }

  button(name: string): Locator {
    return this.page.getByRole('button', { name, exact: true });
  }

  link(name: string | RegExp): Locator {
    return this.page.getByRole('link', { name, exact: true });
  }

  table(name: string): Locator {
    return this.page.getByRole('table', { name, exact: true });
  }

  get dialog(): Locator {
    return this.page.getByRole('dialog');
  }

  /** Waits until the words are in sight. */
  sees(words: string | RegExp): Promise<void> {
    return this.page.getByText(words).filter({ visible: true }).first().waitFor();
  }

  /** Fills fields by their labels, in the open dialog if there is one, and presses a button there. */
  async submit(fields: Record<string, string>, button: string): Promise<void> {
    const form = (await this.dialog.count()) > 0 ? this.dialog : this.page.getByRole('main');
    for (const [label, value] of Object.entries(fields)) {
      const field = form.getByLabel(label, { exact: true });
      const isChoice = await field.evaluate(({ tagName }) => tagName === 'SELECT');
      await (isChoice ? field.selectOption({ label: value }) : field.fill(value));
    }
    await form.getByRole('button', { name: button, exact: true }).click();
  }

  /** The words of each cell of a table's body, once `until` accepts them. */
  rows(name: string, until = (rows: string[][]) => rows.length > 0): Promise<string[][]> {
    const read = () =>
      this.table(name)
        .locator('tbody tr')
        .evaluateAll((rows) =>
          rows.map((row) => [...row.cells].map((cell) => cell.innerText.replaceAll(/\s+/g, ' ').trim())),
        );
    return waitFor(`the rows of "${name}"`, read, { until });
  }

  /** What is in sight must have no accessibility finding in either theme, and must fit a phone's width. */
  async inspect(name: string): Promise<void> {
    const { page } = this;
    if (await page.evaluate('window.axe === undefined'))
      await page.evaluate((await import('axe-core')).default.source);

    expect(await this.#findings({}), `${name}, light`).toEqual([]);
    await this.#photograph(`${name}-light`);
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await this.#findings({ runOnly: ['color-contrast'] }), `${name}, dark`).toEqual([]);
    await this.#photograph(`${name}-dark`);
    await page.emulateMedia({ colorScheme: 'light' });

    await page.setViewportSize(NARROW);
    await this.#photograph(`${name}-narrow`);
    const overflowing = await page
      .locator('html, dialog, .card')
      .evaluateAll((all) =>
        all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.innerText),
      );
    expect(overflowing, `${name}, narrow`).toEqual([]);
    await page.setViewportSize(WIDE);
  }

  async #findings(options: object): Promise<string[]> {
    const all = JSON.stringify({ ...options, preload: false, resultTypes: ['violations'] });
    const violations: AxeResults['violations'] = await this.page.evaluate(
      `axe.run(${all}).then(({ violations }) => violations)`,
    );
    return violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
  }

  async #photograph(name: string): Promise<void> {
    if (!SCREENSHOTS) return;
    // The charts take up a new theme or width with their next figure.
    if ((await this.page.locator('canvas').count()) > 0) await this.page.waitForResponse('**/api/cluster');
    const fullPage = (await this.dialog.count()) === 0;
    await this.page.screenshot({ path: join(SCREENSHOTS, `${name}.png`), fullPage, animations: 'disabled' });
  }
}
