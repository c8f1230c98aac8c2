// Drives code-server as a user would: attaches to a job, clicks the first cause, and prints where that leads.
// Arguments: the address of code-server, and the job's process ID. The variable PASSWORD signs in.

import { chromium, type Page } from "playwright-core";

async function jump(page: Page, address: string, pid: string): Promise<void> {
  page.setDefaultTimeout(120_000);
  await page.goto(address);
  await page.getByPlaceholder("PASSWORD").fill(process.env.PASSWORD ?? "");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Rankscope Findings Section" }).click();
  await page.getByRole("button", { name: "Attach to a Job" }).last().click();
  await page.getByRole("option", { name: `process ${pid},` }).click();
  await page.locator(".notification-list-item-message", { hasText: "Detached." }).waitFor();
  await page.getByRole("treeitem").filter({ hasText: /Causes .* late sender/ }).first().click();
  await page.locator(".codelens-decoration", { hasText: "Causes" }).first().waitFor();
  const file = await page.locator(".tab.active .label-name").innerText();
  const position = await page.locator('[id="status.editor.selection"]').innerText();
  console.log(`${file} ${position.trim()}`);
}

async function main([address, pid]: string[]): Promise<void> {
  const browser = await chromium.launch({
    executablePath: "/usr/bin/chromium",
    args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  const page = await browser.newPage();
  try {
    await jump(page, address, pid);
  } finally {
    console.error(await page.locator("body").innerText());
    await browser.close();
  }
}

void main(process.argv.slice(2));
