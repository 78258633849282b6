// What a project pinned to an older core may rely on, and the one core here would refuse.
"use strict";

const native = require("native");
const { core, protos, Table, View, IncrementalTable, Operation, Assertion } = require("./bundle");
const modules = require("./modules");
const { wrap } = require("./state");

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

// The action is made again from its first config and the new one, and keeps the SQL that it has.
function addConfigMethod() {
  for (const { prototype } of [Table, View, IncrementalTable, Operation, Assertion]) {
    wrap(prototype, "verifyConfig", function (original, config) {
      this.givenConfig = { ...config };
      return original(config);
    });
    prototype.config = function (config) {
      const merged = { type: "operations", ...this.givenConfig, ...config };
      const Kind = { table: Table, view: View, incremental: IncrementalTable }[merged.type] ?? this.constructor;
      const sql = Object.entries(this).filter(([key, value]) => key.startsWith("contextable") && value?.length !== 0);
      const { tags = [], dependencyTargets = [] } = this.proto;
      const remade = new Kind(this.session, { ...merged, schema: config.schema ?? this.getTarget().schema });
      Object.assign(Object.setPrototypeOf(this, Kind.prototype), remade, Object.fromEntries(sql));
      return this.tags(tags.filter((tag) => !this.proto.tags.includes(tag))).dependencies([...dependencyTargets]);
    };
  }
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
