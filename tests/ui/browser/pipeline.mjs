import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { pageTest, post, press, PROJECT, region, see } from "./harness.mjs";

const node = (page, name) => page.locator(`.node[title="${name}"]`);
const heading = (page) => page.locator(".page-header");

pageTest("the graph leads from a failure to its rows, and a retry mends it", "pipeline", async (page) => {
  await see(node(page, "silver.after"), "Blocked");
  await node(page, "Sales").waitFor();
  await node(page, "silver.cheap").and(page.locator(".bad")).press("Enter");
  await page.getByRole("complementary", { name: "silver.cheap" }).locator('a[href^="#/runs/"]').click();
  await see(region(page, "silver.cheap"), "1000.10");
  await see(page.getByRole("log"), "SELECT * FROM");
  assert.equal(await region(page, "Timeline").locator(".track i").count(), 3);
  const config = 'config { type: "table", schema: "silver" }';
  writeFileSync(`${PROJECT}/definitions/cheap.sqlx`, `${config} SELECT 1 AS n`);
  await page.waitForResponse(
    async (reply) => reply.url().endsWith("/status") && (await reply.json()).edition > 1,
  );
  await press(page, "Retry");
  await see(heading(page), "Succeeded");
  await page.getByRole("link", { name: "Runs" }).first().click();
  await page.getByLabel("Status").selectOption("failed");
  await see(page.locator("tbody"), "1 blocked");
});

pageTest(
  "a workflow says when it is next due, and what it waits for",
  "workflows",
  async (page) => {
    const nightly = region(page, "nightly");
    await see(nightly, /3:00:00.*\(in /);
    await post("events/go");
    await see(nightly, "Waiting for this to be true");
    await see(nightly, "SELECT 1 > 2");
    await press(nightly, "Cancel");
    await see(nightly, "Idle");
    await press(nightly, "Run now");
    await see(heading(page), "Succeeded");
  },
  { timezoneId: "UTC" },
);

pageTest("a server that stands by says so", "workflows", async (page) => {
  await page.route("**/api/status", async (route) => {
    const json = await (await route.fetch()).json();
    await route.fulfill({ json: { ...json, standby: true } });
  });
  await see(heading(page), "Standing by");
  await page.unrouteAll({ behavior: "ignoreErrors" });
});

pageTest("a run is followed live, and can be cancelled", "pipeline", async (page) => {
  writeFileSync(
    `${PROJECT}/definitions/brief.sqlx`,
    'config { type: "table", schema: "silver" } SELECT 1 AS n',
  );
  const endless = "SELECT sum(hash(range)) AS n FROM range(1000000000000)";
  writeFileSync(
    `${PROJECT}/definitions/endless.sqlx`,
    `config { type: "table", schema: "silver" } ${endless}`,
  );
  await node(page, "silver.endless").waitFor();
  await press(page, "Run all");
  await see(region(page, "Timeline").getByRole("button", { name: /silver.endless/ }), "Running");
  await see(page.getByRole("log"), "Built silver.brief");
  await press(page, "Cancel");
  await see(heading(page), "Cancelled");
});

pageTest("a broken edit is reported", "pipeline", async (page) => {
  writeFileSync(`${PROJECT}/definitions/broken.sqlx`, 'SELECT * FROM ${ref("nowhere")}');
  await see(page.getByRole("alert"), "definitions/broken.sqlx");
  await node(page, "silver.sales").waitFor();
});
