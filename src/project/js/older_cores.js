// What a project pinned to an older core may rely on, and the one core here would refuse.
"use strict";

const native = require("native");
const { core, protos, Table, View, IncrementalTable, Operation, Assertion } = require("./bundle");
const modules = require("./modules");
const { wrap, notesOf } = require("./state");

// As numbers; undefined if the project names no exact enough version.
function pinnedVersion(settings) {
  const manifest = native.hasFile("package.json") ? modules.load("./package.json", ".") : {};
  const pinned = settings.dataformCoreVersion ?? manifest.dependencies?.["@dataform/core"];
  return /(\d+)\.(\d+)\.(\d+)/.exec(pinned)?.slice(1).map(Number);
}

function ignoreUniqueKeyOfTables() {
  for (const { prototype } of [Table, View]) {
    wrap(prototype, "verifyConfig", (original, config) => {
      delete config.uniqueKey;
      return original(config);
    });
  }
}

const TABLE_KINDS = { table: Table, view: View, incremental: IncrementalTable };

// The core reads a config only as it makes an action. So one is made with the config and one
// without, and this action takes whatever differs between them.
function config(given) {
  const { database, schema, name } = this.getTarget();
  const type = given.type ?? this.proto.type ?? "operations";
  const Kind = TABLE_KINDS[type] ?? this.constructor;
  const base = { type, name, schema, filename: this.getFileName(), ...(database && { database }) };
  const [blank, made] = [{ ...base }, { ...base, ...given }].map((each) => new Kind(this.session, each));
  const { proto } = Object.setPrototypeOf(this, Kind.prototype);
  for (const [key, value] of Object.entries(made.proto)) {
    if (key === "type" || key === "enumType") proto[key] = value;
    else if (JSON.stringify(value) === JSON.stringify(blank.proto[key])) continue;
    else if (key === "tags" || key === "dependencyTargets") proto[key] = [...proto[key], ...value];
    else if (key === "actionDescriptor" || key === "bigquery") proto[key] = { ...proto[key], ...value };
    else proto[key] = value;
  }
  if (notesOf(made).tarn) this.tarn(notesOf(made).tarn);
  return this;
}

function addConfigMethod() {
  for (const { prototype } of [Table, View, IncrementalTable, Operation, Assertion])
    prototype.config = config;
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
  ignoreUniqueKeyOfTables();
  if (pinned[0] >= 3) return;
  addConfigMethod();
  dropUnknownSettings();
};
