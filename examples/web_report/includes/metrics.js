// Each entry becomes a table in the schema "reports".
module.exports = {
  page_weight: { description: "Kilobytes transferred for a page", value: "bytes_total / 1000" },
  javascript_weight: { description: "Kilobytes of JavaScript in a page", value: "bytes_js / 1000" },
  requests: { description: "Requests made by a page", value: "requests" },
};
