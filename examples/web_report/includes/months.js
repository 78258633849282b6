/* global dataform */
// The month of the event that started the run, or else that of the variable.
const current = `coalesce(
  (SELECT CAST(payload ->> 'month' AS DATE) FROM tarn.event),
  DATE '${dataform.projectConfig.vars.current_month}')`;

// A first build takes every month so far, and a later one only the current month.
const toBuild = (isIncremental) => `month ${isIncremental ? "=" : "<="} ${current}`;

module.exports = { current, toBuild };
