// Reads Dataform's settings for the one core here, whichever version 3 the project is pinned to.
// What has no effect is named in a notice, and a project for an earlier major version is refused.
"use strict";

const native = require("native");
const { isGoogleSql } = require("request");
const { core, session, Table, View } = require("./bundle");
const modules = require("./modules");
const { wrap, notesOf } = require("./state");

const YAML_FILE = "workflow_settings.yaml";
const JSON_FILE = "dataform.json";

// Both lists have each file's name for a setting. The core here would refuse those of the first:
// only 3.0.32 had icebergConfig, and lineage came after 3.0.62.
const OF_OTHER_CORES = ["icebergConfig", "lineage", "lineageEnabled"];
const OF_BIGQUERY = `projectSuffix databaseSuffix defaultLocation defaultReservation defaultIcebergConfig
  defaultNotebookRuntimeOptions preserveGovernanceControls`.split(/\s+/);

const UPGRADE_STEPS = `To upgrade it:
  1. Change the version to ${core.version}.
  2. In dataform.json, rename gcloudProjectId to defaultDatabase, and remove the keys that are then reported as unknown.
  3. Move what is given to .config(), .type(), .columns() and .assertions() into the second argument of publish(), operate() or assert().
  4. Write operate(name, [...]) as operate(name).queries([...]), and tags and dependencies as lists.
  5. In configs, remove the blocks of other warehouses, such as redshift, and uniqueKey where the type is not incremental.`;

const load = (file) => (native.hasFile(file) ? modules.load(`./${file}`, ".") : undefined);

// The version as written, which in package.json may be a range, and where.
function findPin(yaml) {
  if (yaml?.dataformCoreVersion)
    return { version: String(yaml.dataformCoreVersion), place: YAML_FILE, text: "dataformCoreVersion" };
  const manifest = load("package.json");
  const version = manifest?.dependencies?.["@dataform/core"] ?? manifest?.devDependencies?.["@dataform/core"];
  return { version: String(version ?? ""), place: "package.json", text: '"@dataform/core"' };
}

// A range with no upper limit, such as ">=2.0.0", allows version 3.
function refuseEarlierMajor({ version, place, text }) {
  if (!version.split("||").every((range) => /^[\s^~=v]*[0-2](\.[\w.+-]*)?\s*$/.test(range))) return;
  const message = `the project is pinned to version ${version} of Dataform's core, and tarn needs version 3`;
  throw Object.assign(new Error(message), { place, text, detail: UPGRADE_STEPS });
}

function isBeforeOwnCore(version) {
  const pinned = /(\d+)\.(\d+)\.(\d+)/.exec(version)?.slice(1);
  const differences = core.version.split(".").map((own, i) => pinned?.[i] - own);
  return differences.find(Boolean) < 0;
}

// Early cores took the key on any table, though only an incremental has a use for it.
function passOverIdleUniqueKeys() {
  for (const { prototype } of [Table, View]) {
    wrap(prototype, "verifyConfig", function (original, config) {
      notesOf(this).hasIdleKey = config.uniqueKey?.length > 0;
      delete config.uniqueKey;
      return original(config);
    });
  }
  wrap(session, "compile", (original) => {
    const idle = session.actions.filter((action) => notesOf(action).hasIdleKey);
    const names = idle.map((action) => action.getTarget().name).join(", ");
    if (names)
      native.print(
        `uniqueKey is ignored where the type is not incremental: ${names}. To check it, put it under assertions`,
      );
    return original();
  });
}

function passOverSettings(file, settings) {
  const idle = [...OF_OTHER_CORES, ...(isGoogleSql ? [] : OF_BIGQUERY)].filter((key) => settings[key]);
  if (idle.length) native.print(`settings in ${file} that only BigQuery has are ignored: ${idle.join(", ")}`);
  for (const key of OF_OTHER_CORES) delete settings[key];
}

// Puts the settings where the core looks for them, and returns those of workflow_settings.yaml.
module.exports = () => {
  const json = load(JSON_FILE);
  const hasYaml = native.hasFile(YAML_FILE);
  const yaml = { ...load(YAML_FILE)?.asJson };
  const pin = findPin(yaml);
  refuseEarlierMajor(pin);
  if (isBeforeOwnCore(pin.version)) passOverIdleUniqueKeys();
  delete yaml.dataformCoreVersion;
  passOverSettings(YAML_FILE, yaml);
  if (json) passOverSettings(JSON_FILE, json);
  globalThis.dataformJson = json;
  if (hasYaml || !json) globalThis.workflowSettingsYaml = { asJson: yaml };
  return yaml;
};
