// CommonJS for a project's files. They are named from the project's folder.
"use strict";

const native = require("native");
const path = require("./path");
const request = require("request");
const state = require("./state");

const ROOT = path.resolve();
const EXTENSIONS = [".js", ".json", ".sql", ".sqlx", ".yaml", ".yml"];
const CONVERTED = /\.(ya?ml|sql|md|ipynb)$/;
const BAD_ESCAPE = /\\(u(?![\da-f]{4}|\{)|x(?![\da-f]{2})|[1-9]|0\d)\w*/i;

const cache = new Map();
const hooks = { loaded() {} };

const textOf = (file) => native.read(file).replace(/^\uFEFF/, "");

function findFile(base) {
  if (native.hasFile(base)) return base;
  return EXTENSIONS.map((extension) => base + extension).find((file) => native.hasFile(file));
}

function entryOf({ exports: exported, main }) {
  let entry = exported?.["."] ?? exported;
  while (entry && typeof entry === "object") entry = entry.require ?? entry.node ?? entry.default;
  return entry ?? main;
}

function findModule(base) {
  const file = findFile(base);
  if (file) return file;
  const manifest = path.join(base, "package.json");
  const entry = native.hasFile(manifest) && entryOf(readJson(manifest));
  const main = entry && (findFile(path.join(base, entry)) ?? findFile(path.join(base, entry, "index")));
  return main || findFile(path.join(base, "index"));
}

function candidates(id, folder) {
  if (path.isAbsolute(id)) return [path.relative(ROOT, id)];
  if (/^\.\.?(\/|$)/.test(id)) return [path.join(folder, id)];
  const bases = [];
  for (let above = folder; above !== "."; above = path.dirname(above)) {
    bases.push(path.join(above, "node_modules", id));
  }
  return [...bases, path.join("node_modules", id), path.normalize(id)];
}

function resolve(id, folder) {
  for (const base of candidates(id, folder)) {
    if (/^\.\.(\/|$)/.test(base))
      throw new Error(`cannot read "${id}", which is outside the project's folder`);
    const file = findModule(base);
    if (file) return file;
  }
  const error = new Error(`Cannot find module '${id}'`);
  error.code = "MODULE_NOT_FOUND";
  if (!/^[./]|^includes\//.test(id)) {
    error.hint = 'Install packages with "npm install". Of Node\'s own modules there is only "path".';
  }
  throw error;
}

function readJson(file) {
  const text = textOf(file);
  try {
    return JSON.parse(text);
  } catch (error) {
    const line = Number(/<input>:(\d+)/.exec(error.stack)?.[1]);
    throw Object.assign(error, { message: `not valid JSON: ${error.message}`, place: file, line });
  }
}

function convert(file) {
  // Dataform keeps a byte order mark as SQL, which an engine may refuse.
  const keepsMark = request.isBigQuery && !file.endsWith(".ipynb");
  try {
    return require("./bundle").core.compiler(keepsMark ? native.read(file) : textOf(file), file);
  } catch (error) {
    throw Object.assign(error, {
      place: file,
      line: error.line ?? Number(/\((\d+):\d+\)/.exec(error.message)?.[1]),
    });
  }
}

// Joins a SQLX template as JavaScript would, and notes the newlines that each placeholder gives.
const piece =
  (index, line) =>
  (texts, ...values) => {
    if (texts.includes(undefined)) throw badEscape(texts.raw[texts.indexOf(undefined)], line);
    const noted = [index];
    let sql = texts[0];
    for (let i = 0; i < values.length; i++) {
      const value = `${values[i]}`;
      noted.push(value.includes("\n") ? value.split("\n").length - 1 : 0);
      sql += value + texts[i + 1];
    }
    state.pieces.set(sql, noted);
    return sql;
  };

function badEscape(raw, line) {
  const text = BAD_ESCAPE.exec(raw.replaceAll("\\\\", ""))?.[0];
  return Object.assign(new SyntaxError(`"${text}" in a comment is not a valid JavaScript escape`), {
    hint: "Double the backslash.",
    place: state.notesOf(state.action).file,
    line,
    text,
  });
}

function functionOf(file) {
  if (file.endsWith(".sqlx")) return native.compileSqlx(file);
  return native.compileScript(file, CONVERTED.test(file) ? convert(file) : textOf(file).replace(/^#!/, "//"));
}

function evaluate(file, loaded) {
  if (file.endsWith(".json")) {
    loaded.exports = readJson(file);
    return;
  }
  const folder = path.dirname(file);
  const requireHere = (id) => load(id, folder);
  requireHere.resolve = (id) => `${ROOT}/${resolve(id, folder)}`;
  const [filename, dirname] = [`${ROOT}/${file}`, folder === "." ? ROOT : `${ROOT}/${folder}`];
  functionOf(file).call(loaded.exports, loaded.exports, requireHere, loaded, filename, dirname, piece);
}

function loadFile(file) {
  if (cache.has(file)) return cache.get(file).exports;
  const loaded = { exports: {} };
  cache.set(file, loaded);
  state.loading.push(file);
  try {
    evaluate(file, loaded);
  } catch (error) {
    cache.delete(file);
    throw error;
  } finally {
    state.loading.pop();
  }
  hooks.loaded(file, loaded.exports);
  return loaded.exports;
}

const listed = new Set(request.files);

function load(id, folder) {
  if (id === "@dataform/core") return require("./bundle").core;
  if (id === "path" || id === "node:path") return path;
  return loadFile(folder === "." && listed.has(id) ? id : resolve(id, folder));
}

const lastLoaded = (pattern) => [...cache.keys()].findLast((file) => pattern.test(file));

module.exports = { ROOT, load, lastLoaded, hooks };
