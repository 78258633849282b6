// node bundle.mjs PROGRAM CONDA_PREFIX PREFIX copies the libraries that PROGRAM loads from the conda
// prefix into PREFIX/lib/tarn, with their licences, and frees them and PREFIX/bin/tarn of that prefix.
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";

const [program, condaArgument, prefix] = process.argv.slice(2);
const conda = fs.realpathSync(condaArgument);
const checkout = fileURLToPath(new URL("..", import.meta.url));
const privateFolder = join(prefix, "lib/tarn");
const licenceFolder = join(prefix, "share/doc/tarn/licenses");

const readJson = (path) => JSON.parse(fs.readFileSync(path, "utf8"));
const inConda = (path) => relative(conda, fs.realpathSync(path));
const output = (command, ...args) =>
  execFileSync(command, args, { encoding: "utf8", env: { PATH: process.env.PATH } });

// The files of the conda prefix that `file` loads, as paths from there.
function libraries(file) {
  return [...output("ldd", file).matchAll(/ => (.+) \(0x/g)]
    .filter(([, path]) => !inConda(path).startsWith(".."))
    .map(([, path]) => join("lib", basename(path)));
}

function searchPath(file) {
  return output("readelf", "-d", file).match(/R(?:UN)?PATH.*\[(.*)\]/)?.[1];
}

// Both edits are in place, since a DuckDB extension must keep its last bytes.
function relocate(from, to) {
  const bytes = fs.readFileSync(from);
  const oldPath = searchPath(from);
  if (oldPath) {
    const newPath = `$ORIGIN/${relative(dirname(to), join(privateFolder, "lib"))}`;
    if (newPath.length > Buffer.byteLength(oldPath)) throw new Error(`cannot relocate ${from}`);
    bytes.write(`${newPath}\0`, bytes.indexOf(`${oldPath}\0`));
  }
  // Libraries look under their prefix for settings and plugins. On another machine anyone might own
  // that folder, so name one that only root can make.
  const standIn = "/opt/tarn".padEnd(Buffer.byteLength(conda), "/");
  for (let at = 0; (at = bytes.indexOf(conda, at) + 1);) bytes.write(standIn, at - 1);
  fs.mkdirSync(dirname(to), { recursive: true });
  fs.rmSync(to, { force: true });
  fs.writeFileSync(to, bytes, { mode: 0o755 });
}

function copyLicence(from, name, as) {
  fs.cpSync(from, join(licenceFolder, name, as), { recursive: true, dereference: true });
}

// Conda keeps most licence texts in its cache of packages, and not in the prefix.
function condaLicences(files) {
  const shipped = new Set(files.map((file) => inConda(join(conda, file))));
  return fs
    .readdirSync(join(conda, "conda-meta"))
    .filter((name) => name.endsWith(".json"))
    .map((name) => readJson(join(conda, "conda-meta", name)))
    .filter((item) => item.name === "quickjs" || item.files.some((file) => shipped.has(file)))
    .map(({ name, version, license, files: own, extracted_package_dir: cached }) => {
      const info = join(cached, "info");
      if (!fs.existsSync(info)) throw new Error(`${cached} is gone: delete ${conda}, and run make again`);
      if (fs.existsSync(join(info, "licenses"))) copyLicence(join(info, "licenses"), name, "");
      for (const file of own.filter((path) => /licenses/i.test(path)))
        copyLicence(join(conda, file), name, basename(file));
      return [name, version, license, readJson(join(info, "about.json")).home];
    });
}

function pageLicences() {
  return Object.entries(readJson(join(checkout, "ui/package-lock.json")).packages)
    .filter(([path, item]) => path && !item.dev && !item.optional)
    .map(([path, { version, license }]) => {
      const name = path.replace(/.*node_modules\//, "");
      const folder = join(checkout, "ui", path);
      for (const file of fs.readdirSync(folder).filter((entry) => /^(licen[sc]e|notice)/i.test(entry)))
        copyLicence(join(folder, file), name, file);
      return [name, version, license, `npm: ${name}`];
    });
}

// Its package has no licence file, so it gets its bundle's opening notice, and ECharts' Apache text.
function dataformLicence() {
  const name = "@dataform/core";
  const version = fs.readFileSync(join(checkout, "deps/npm.list"), "utf8").match(/core@(\S+)/)[1];
  const bundle = fs.readFileSync(join(checkout, ".deps/npm/bundle.js"), "utf8");
  const apache = fs.readFileSync(join(checkout, "ui/node_modules/echarts/LICENSE"), "utf8");
  fs.mkdirSync(join(licenceFolder, name), { recursive: true });
  const terms = apache.match(/^[^]*END OF TERMS AND CONDITIONS/)[0];
  fs.writeFileSync(join(licenceFolder, name, "LICENSE"), `${bundle.match(/^(\/\/.*\n)+/)[0]}${terms}\n`);
  return [name, version, "Apache-2.0", `npm: ${name}`];
}

// src/db/s3.c looks for httpfs at the same place beside libduckdb as in the conda prefix.
const below = (folder) => fs.readdirSync(join(conda, folder)).map((name) => join(folder, name));
const httpfs = join(below("duckdb/extensions").flatMap(below)[0], "httpfs.duckdb_extension");
const files = [...new Set([httpfs, ...libraries(program), ...libraries(join(conda, httpfs))])];

for (const folder of [privateFolder, licenceFolder]) fs.rmSync(folder, { recursive: true, force: true });
for (const file of files) relocate(join(conda, file), join(privateFolder, file));
relocate(program, join(prefix, "bin/tarn"));

const index = [...condaLicences(files), dataformLicence(), ...pageLicences()];
const lines = [["package", "version", "licence", "source"], ...index].map((row) => `${row.join("\t")}\n`);
fs.writeFileSync(join(licenceFolder, "index.tsv"), lines.join(""));
