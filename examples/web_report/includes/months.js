/* global dataform */
const current = `DATE '${dataform.projectConfig.vars.current_month}'`;

// A first build takes every month so far, and a later one only the current month.
const toBuild = (isIncremental) => `month ${isIncremental ? "=" : "<="} ${current}`;

module.exports = { current, toBuild };
