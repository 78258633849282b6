// What a project that is to run has beyond Dataform: the `tarn:` key, sources, references in the
// engine's dialect, newRows(), changedPartitions() and engine().
"use strict";

const bundle = require("./bundle");
const modules = require("./modules");
const request = require("request");
const state = require("./state");

const { session, utils, protos, Table, View, IncrementalTable, Operation, Assertion, Declaration } = bundle;
const { wrap, notesOf } = state;

// A copy in which every scalar is text, as in YAML.
const asSettings = (value) =>
  JSON.parse(
    JSON.stringify(value, (key, item) =>
      ["number", "boolean", "bigint", "function"].includes(typeof item) ? String(item) : item,
    ),
  );

// The core drops unknown keys from actions.yaml or refuses them, before any action sees its own.
const yamlEntries = [];
modules.hooks.loaded = (file, exported) => {
  if (!/^definitions\/(.*\/)?actions\.yaml$/.test(file) || !Array.isArray(exported.asJson?.actions)) return;
  for (const entry of exported.asJson.actions) {
    const config =
      entry?.table ??
      entry?.view ??
      entry?.incrementalTable ??
      entry?.assertion ??
      entry?.operation ??
      entry?.declaration;
    if (!config || /\.sqlx$/i.test(config.filename)) continue;
    yamlEntries.push({ file, tarn: config.tarn, after: config.filename ?? config.name });
    delete config.tarn;
  }
};

function liftSettings(original, config) {
  const entry = config.toJSON && yamlEntries.shift();
  const tarn = entry ? entry.tarn : config.tarn;
  if (entry) Object.assign(notesOf(this), { file: entry.file, after: entry.after });
  if (tarn !== undefined && tarn !== null) notesOf(this).tarn = asSettings(tarn);
  delete config.tarn;
  return original(config);
}

for (const { prototype } of [Table, View, IncrementalTable, Operation, Assertion, Declaration]) {
  wrap(prototype, "verifyConfig", liftSettings);
  prototype.tarn = function (settings) {
    notesOf(this).tarn = { ...notesOf(this).tarn, ...asSettings(settings) };
    return this;
  };
}

wrap(IncrementalTable.prototype, "checkIncrementalStrategyRequirements", function (original, config) {
  const overwrites = this.proto.incrementalStrategy === protos.IncrementalStrategy.INSERT_OVERWRITE;
  if (!overwrites || !notesOf(this).tarn?.partitionBy) original(config);
});

// models.c takes a final semicolon off. A project in GoogleSQL has to compile for BigQuery too.
if (!request.isGoogleSql) utils.validateQueryString = () => {};

function engine() {
  if (state.action instanceof bundle.Test) return "duckdb";
  return String((state.action && notesOf(state.action).tarn?.engine) ?? request.engine).toLowerCase();
}

const isGoogleSql = () => request.isGoogleSql && engine() !== "spark";

// As googlesql_name has it, in C.
function lakeSchema({ database, schema }) {
  const { defaultDatabase, databaseSuffix } = session.projectConfig;
  const suffix = databaseSuffix ? `_${databaseSuffix}` : "";
  const project = (suffix && database?.endsWith(suffix) ? database.slice(0, -suffix.length) : database)?.toLowerCase();
  if (!request.isGoogleSql || !project || project === defaultDatabase?.toLowerCase()) return schema;
  return `${project.replace(/[^a-z0-9]/g, "_")}__${schema}`;
}

wrap(bundle.CompilationSql.prototype, "resolveTarget", function (original, target) {
  const { name } = target;
  const schema = lakeSchema(target) || this.project.defaultSchema;
  if (isGoogleSql()) return target.database || this.project.defaultDatabase ? original(target) : `\`${schema}.${name}\``;
  const quote = engine() === "spark" ? "`" : '"';
  const quoted = (part) => quote + String(part).replaceAll(quote, quote + quote) + quote;
  return `${quoted(schema)}.${quoted(name)}`;
});

// A source is a declaration that takes the environment's suffix and prefix.
const sources = new Set();
const isOnBigQuery = request.engine === "bigquery";

function storedName(action) {
  const { schema, name, ...rest } = action.getTarget();
  const database = request.isGoogleSql ? rest.database : undefined;
  if (action instanceof Declaration && !sources.has(action)) return { database, schema, name };
  const project = isOnBigQuery && database ? session.finalizeDatabase(database) : database;
  return { database: project, schema: session.finalizeSchema(schema), name: session.finalizeName(name) };
}

const findAll = (reference) => session.indexedActions.find(utils.resolvableAsTarget(reference));

function findOne(reference) {
  const found = findAll(reference);
  return found.length === 1 ? found[0] : undefined;
}

wrap(session, "resolve", (original, first, ...rest) => {
  const reference = utils.toResolvable(first, rest);
  const action = sources.size && findOne(reference);
  return sources.has(action)
    ? session.compilationSql().resolveTarget(storedName(action))
    : original(reference);
});

const plainKey = (target) => `${lakeSchema(target)}.${target.name}`;

function declareSource({ schema, name, file }, declared) {
  const key = plainKey({ schema, name });
  let declaration = declared.get(key);
  declared.delete(key);
  if (!declaration) {
    declaration = new Declaration(session, { schema, name }, file);
    Object.assign(notesOf(declaration), { file, line: 1 });
    session.actions.push(declaration);
  }
  sources.add(declaration);
  return declaration;
}

const supplied = [];
const standIns = [];

// Whether the source has the name of a table that is declared, or that is another Google project's.
function isStandIn(source, declaredKeys) {
  const key = plainKey(source).toLowerCase();
  const matches = (other) => (other.endsWith("*") ? key.startsWith(other.slice(0, -1)) : key === other);
  return request.isGoogleSql && (source.schema.includes("__") || declaredKeys.some(matches));
}

// In the graph, sources are not declarations, and what depends on one names it as it is stored.
function separateSources(graph, declarations) {
  const stored = new Map(declarations.map((action) => [plainKey(action.getTarget()), storedName(action)]));
  const compiled = new Map(graph.declarations.map((proto) => [plainKey(proto.target), proto]));
  supplied.push(...declarations.map((action) => compiled.get(plainKey(action.getTarget()))?.toJSON()));
  graph.declarations = graph.declarations.filter((proto) => !stored.has(plainKey(proto.target)));
  for (const proto of [...graph.tables, ...graph.operations, ...graph.assertions]) {
    proto.dependencyTargets = proto.dependencyTargets.map((target) => stored.get(plainKey(target)) ?? target);
  }
}

wrap(session, "compile", (original) => {
  const written = session.actions.filter((action) => action instanceof Declaration);
  const declared = new Map(written.map((action) => [plainKey(action.getTarget()), action]));
  const keys = [...declared.keys()].map((key) => key.toLowerCase());
  standIns.push(...request.sources.map((source) => isStandIn(source, keys)));
  const declarations = request.sources
    .filter((source, i) => !(isOnBigQuery && standIns[i]))
    .map((source) => declareSource(source, declared));
  const graph = original();
  if (declarations.length) separateSources(graph, declarations);
  return graph;
});

const feedReference = (alias) => (isGoogleSql() ? `\`${request.feedDataset}.${alias}\`` : alias);

function feed(newRows, context, first, rest) {
  const reference = utils.toResolvable(first, rest);
  const action = context.ref(reference) && findOne(reference);
  if (!action) return "";
  const feeds = (notesOf(state.action).feeds ??= []);
  const target = storedName(action);
  const known = feeds.find(
    (other) => other.newRows === newRows && plainKey(other.target) === plainKey(target),
  );
  if (known) return feedReference(known.alias);
  let alias = `${newRows ? "new_rows" : "changed_partitions"}_${plainKey(action.getTarget())}`.replace(
    /\W/g,
    "_",
  );
  while (feeds.some((other) => other.alias === alias)) alias += "_";
  feeds.push({ newRows, target, alias });
  return feedReference(alias);
}

for (const name of ["Table", "View", "IncrementalTable", "Operation", "Assertion"]) {
  const { prototype } = bundle[`${name}Context`];
  Object.assign(prototype, {
    engine,
    newRows(first, ...rest) {
      return feed(true, this, first, rest);
    },
    changedPartitions(first, ...rest) {
      return feed(false, this, first, rest);
    },
  });
  wrap(prototype, "apply", function (original, contextable) {
    state.context = this;
    return original(contextable);
  });
}

// Globals, so that a project's own constant or include of the same name still wins.
globalThis.engine = engine;
for (const name of ["newRows", "changedPartitions"]) {
  globalThis[name] = (...values) => {
    if (!state.context)
      throw new Error(`${name}() can be called only in a query, as in ctx => \`SELECT ...\``);
    return state.context[name](...values);
  };
}

module.exports = { feedReference, findAll, findOne, standIns, storedName, supplied };
