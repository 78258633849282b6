/* global metrics, publish */
for (const [name, { description, value }] of Object.entries(metrics)) {
  publish(name, {
    type: "table",
    schema: "reports",
    description,
    tags: ["crawl_complete_reports"],
    dependOnDependencyAssertions: true,
  }).query(
    (ctx) => `
      SELECT month, client, count(*) AS pages,
        round(median(${value}), 1) AS p50,
        round(quantile_cont(${value}, 0.9), 1) AS p90
      FROM ${ctx.ref("crawl", "pages")}
      GROUP BY month, client
      ORDER BY month, client`,
  );
}
