import assert from "node:assert/strict";
import { pageTest, see } from "./harness.mjs";

pageTest("one of a thousand models can be found, and its lineage shown alone", "pipeline", async (page) => {
  await see(page, "1,000 not run");
  assert.equal(await page.locator(".node").count(), 1000);
  await page.getByLabel("Find an action").fill("s.m999");
  await page.keyboard.press("Enter");
  await page.getByRole("complementary", { name: "s.m999" }).waitFor();
  const [graph, found] = [
    await page.locator(".graph").boundingBox(),
    await page.locator('.node[title="s.m999"]').boundingBox(),
  ];
  assert.ok(found.width > 100 && found.x > graph.x && found.x + found.width < graph.x + graph.width);
  await page.getByLabel("Show only its lineage").click();
  await page.locator('.node[title="s.m998"]').waitFor({ state: "detached" });
  await page.locator('.node[title="s.m39"]').waitFor({ state: "attached" });
});
