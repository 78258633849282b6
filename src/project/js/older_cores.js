// What a project pinned to an older core may rely on, and the one core here would refuse.
"use strict";

const native = require("native");
const { core, session, protos, Table, View, IncrementalTable, Operation, Assertion, Declaration } = require("./bundle");
const modules = require("./modules");
const { wrap, notesOf } = require("./state");

// As numbers; undefined if the project names no exact enough version.
function pinnedVersion(settings) {
  const manifest = native.hasFile("package.json") ? modules.load("./package.json", ".") : {};
  const pinned = settings.dataformCoreVersion ?? manifest.dependencies?.["@dataform/core"];
  return /(\d+)\.(\d+)\.(\d+)/.exec(pinned)?.slice(1).map(Number);
}

const TABLE_KINDS = { table: Table, view: View, incremental: IncrementalTable };
const RUNNABLE_KINDS = [...Object.values(TABLE_KINDS), Operation, Assertion];
const OTHER_WAREHOUSES = ["redshift", "snowflake", "sqldatawarehouse", "presto"];

function amendConfigs(kinds, amend) {
  for (const { prototype } of kinds) {
    wrap(prototype, "verifyConfig", (original, config) => {
      amend(config);
      return original(config);
    });
  }
}

function modernize(config) {
  for (const key of OTHER_WAREHOUSES) delete config[key];
  for (const key of ["tags", "dependencies"]) if (config[key]) config[key] = [config[key]].flat();
}

// The core reads a config only as it makes an action. So one is made with the config and one
// without, and this action takes whatever differs between them.
function config(given) {
  const { database, schema, name } = this.getTarget();
  const type = given.type ?? this.proto.type ?? (this instanceof Assertion ? "assertion" : "operations");
  const Kind = TABLE_KINDS[type] ?? this.constructor;
  const base = { type, name, schema, filename: this.getFileName(), ...(database && { database }) };
  const [blank, made] = [{ ...base }, { ...base, ...given }].map((each) => new Kind(session, each));
  const { proto } = Object.setPrototypeOf(this, Kind.prototype);
  for (const [key, value] of Object.entries(made.proto)) {
    if (key === "type" || key === "enumType") proto[key] = value;
    else if (JSON.stringify(value) === JSON.stringify(blank.proto[key])) continue;
    else if (key === "tags" || key === "dependencyTargets") proto[key] = [...proto[key], ...value];
    else if (key === "actionDescriptor" || key === "bigquery") proto[key] = { ...proto[key], ...value };
    else proto[key] = value;
  }
  if (made.dependOnDependencyAssertions) this.setDependOnDependencyAssertions(true);
  for (const assertion of [made.uniqueKeyAssertions ?? [], made.rowConditionsAssertion ?? []].flat()) {
    assertion.tags(proto.tags);
    if (proto.disabled) assertion.disabled();
  }
  if (notesOf(made).tarn) this.tarn(notesOf(made).tarn);
  return this;
}

// Tables of every type had one set of methods, and a change of type lost nothing.
function shareMethods() {
  const { uniqueKey, protected: protect } = IncrementalTable.prototype;
  for (const { prototype } of Object.values(TABLE_KINDS)) {
    Object.assign(prototype, {
      uniqueKey,
      protected: protect,
      type(type) {
        if (!Object.hasOwn(TABLE_KINDS, type)) throw new Error(`Unexpected table type: ${type}`);
        return this.config({ type });
      },
    });
  }
  for (const { prototype } of RUNNABLE_KINDS) prototype.config = config;
}

// Only a config turns a map of columns into the list that the method now takes.
function allowMapOfColumns() {
  const listOf = (columns) => new View(session, { type: "view", name: "any", columns }).proto.actionDescriptor?.columns ?? [];
  for (const { prototype } of [...Object.values(TABLE_KINDS), Operation, Declaration]) {
    wrap(prototype, "columns", (original, columns) => original(Array.isArray(columns) ? columns : listOf(columns)));
  }
}

function allowShortAssertions() {
  const listOf = (value) => [value ?? []].flat();
  for (const { prototype } of Object.values(TABLE_KINDS)) {
    wrap(prototype, "assertions", (original, { uniqueKey, uniqueKeys, nonNull, rowConditions }) =>
      original({
        uniqueKey: listOf(uniqueKey),
        uniqueKeys: (uniqueKeys ?? []).map((key) => (Array.isArray(key) ? { uniqueKey: key } : key)),
        nonNull: listOf(nonNull),
        rowConditions: listOf(rowConditions),
      }),
    );
  }
}

function allowListOfOperations() {
  wrap(session, "operate", (original, name, queries) =>
    Array.isArray(queries) ? original(name).queries(queries) : original(name, queries),
  );
}

function dropUnknownSettings() {
  const settings = globalThis.dataformJson ?? {};
  for (const key of Object.keys(settings)) if (!(key in protos.ProjectConfig.prototype)) delete settings[key];
}

module.exports = (settings) => {
  const pinned = pinnedVersion(settings);
  const own = core.version.split(".").map(Number);
  const differing = pinned?.findIndex((number, i) => number !== own[i]) ?? -1;
  if (differing < 0 || pinned[differing] > own[differing]) return;
  amendConfigs([Table, View], (config) => delete config.uniqueKey);
  if (pinned[0] >= 3) return;
  amendConfigs(RUNNABLE_KINDS, modernize);
  shareMethods();
  allowMapOfColumns();
  allowShortAssertions();
  allowListOfOperations();
  dropUnknownSettings();
};
