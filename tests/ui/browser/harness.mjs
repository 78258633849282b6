// test_browser.py starts the server, and names it and the project in the environment.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { launch } from "./launch.mjs";

export const { PAGE, PROJECT, MARKUP } = process.env;
export const [SITE, TOKEN] = PAGE.split("#token=");

const browser = await launch();
after(() => browser.close());

/** A test that also fails if the page throws, breaks its own policy or asks another site for anything. */
export function pageTest(name, route, body, options = {}) {
  test(name, async () => {
    const permissions = ["clipboard-read", "clipboard-write"];
    const page = await browser.newPage({ permissions, ...options });
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on(
      "console",
      (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()),
    );
    page.on("request", (request) => {
      const url = request.url();
      if (/^https?:/.test(url) && (route === null || !url.startsWith(SITE))) faults.push(`asked for ${url}`);
    });
    try {
      if (route !== null) {
        await page.goto(PAGE);
        await page.waitForURL(`${SITE}#/`);
        await page.goto(`${SITE}#/${route}`);
      }
      await body(page);
      assert.deepEqual(faults, []);
      assert.equal(await page.evaluate(() => window.ran ?? document.images.length), 0);
    } finally {
      await page.close();
    }
  });
}

export const see = (within, text) => within.getByText(text).first().waitFor();
export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const column = (within, number) => within.locator(`tbody td:nth-child(${number})`).allTextContents();

export async function download(page, within, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), press(within, name)]);
  return readFileSync(await file.path(), "utf8")
    .replace(/^\uFEFF/, "")
    .split("\r\n")
    .slice(0, -1);
}

export async function post(route) {
  const reply = await fetch(`${SITE}api/${route}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${TOKEN}` },
  });
  assert.equal(reply.status, 202);
}
