// Opens a page in headless Chromium, which may reach no host.

import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

/** @import { Page } from "puppeteer-core" */

/**
 * Prints, as JSON, what `use` finds in each file, with the errors and requests that the page made.
 * @param {string[]} files
 * @param {(page: Page) => Promise<object>} use
 */
export async function examine(files, use) {
  const browser = await puppeteer.launch({
    executablePath: "/usr/bin/chromium",
    pipe: true,
    // The sandbox cannot start as root or in most containers.
    args: ["--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"],
    defaultViewport: { width: 1280, height: 900 },
  });
  try {
    const results = [];
    for (const file of files) {
      const page = await browser.newPage();
      /** @type {string[]} */
      const problems = [];
      page.on("console", (message) => problems.push(message.text()));
      page.on("pageerror", (error) => problems.push(String(error)));
      page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
      page.on("request", (request) => /^(data|file):/.test(request.url()) || problems.push(request.url()));
      await page.goto(pathToFileURL(file).href);
      results.push({ ...(await use(page)), problems });
      await page.close();
    }
    console.log(JSON.stringify(results));
  } finally {
    await browser.close();
  }
}

/**
 * Waits until what has been asked for is drawn.
 * @param {Page} page
 */
export function drawn(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}
