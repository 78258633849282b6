// Compiles the project with Dataform's core, and returns JSON with:
//   graph     as `dataform compile --json` prints it; absent if the settings are bad
//   details   for each list of the graph, what tracking.js and the extensions noted of each action
//   standIns  for each source, whether it takes the place of a table that BigQuery has
//   supplied  for each source that is loaded, its declaration
//   problems  the errors, as problems.js describes them
"use strict";

const native = require("native");
const request = require("request");
const { core, protos } = require("./bundle");
const modules = require("./modules");
const { problems, add: addProblem } = require("./problems");
const readSettings = require("./settings");
const { detailsOf } = require("./tracking");

const GROUPS = ["tables", "operations", "assertions", "declarations", "tests"];

const extensions = request.isBigQuery ? undefined : require("./extensions");
if (extensions) require("./unit_tests");
Object.assign(globalThis, require("./globals"));

// Requests and replies stay objects, which saves encoding them.
protos.CoreExecutionRequest.decode = (message) => message;
protos.CoreExecutionResponse.encode = (message) => ({ finish: () => message });

function compile() {
  const { extension } = readSettings();
  const compileConfig = {
    projectDir: modules.ROOT,
    filePaths: request.files,
    projectConfigOverride: request.overrides,
    extension: extension && protos.Extension.fromObject(extension),
  };
  const graph = core.main({ compile: { compileConfig } }).compile.compiledGraph;
  const details = Object.fromEntries(GROUPS.map((group) => [group, graph[group].map(detailsOf)]));
  return { graph: graph.toJSON(), details, supplied: extensions?.supplied, standIns: extensions?.standIns };
}

// What the core throws is about the settings, or about the last actions.yaml that it read.
function fileAtFault() {
  return (
    modules.lastLoaded(/(^|\/)actions\.yaml$/) ??
    (native.hasFile("dataform.json") ? "dataform.json" : "workflow_settings.yaml")
  );
}

module.exports = () => {
  let reply = {};
  try {
    reply = compile();
  } catch (error) {
    addProblem(error, fileAtFault());
  }
  // C takes only whole characters, and the error about a broken one must still reach it.
  const whole = (key, value) => (typeof value === "string" ? value.toWellFormed() : value);
  const text = JSON.stringify({ ...reply, problems });
  return /\\ud[89a-f]/.test(text) ? JSON.stringify({ ...reply, problems }, whole) : text;
};
