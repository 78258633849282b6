// node bundle.mjs PROGRAM PREFIX [CONDA_PREFIX [LIBRARY...]] writes the licences under PREFIX. It also copies the
// libraries that PROGRAM loads from the conda prefix into PREFIX/lib/tarn, and frees them and PREFIX/bin/tarn of
// it. Each LIBRARY is one that PROGRAM loads only when it calls it.
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import process from "node:process";
import { condaLicences, writeLicences } from "./licences.mjs";

const [program, prefix, condaArgument, ...delayed] = process.argv.slice(2);
const conda = condaArgument && fs.realpathSync(condaArgument);
const privateFolder = join(prefix, "lib/tarn");

const inConda = (path) => relative(conda, fs.realpathSync(path));
const output = (command, ...args) =>
  execFileSync(command, args, { encoding: "utf8", env: { PATH: process.env.PATH } });

// Those of the libraries that are in the conda prefix, as paths from there.
function ofConda(paths) {
  return paths.filter((path) => !inConda(path).startsWith("..")).map((path) => join(inConda(dirname(path)), basename(path)));
}

function libraries(file) {
  return ofConda([...output("ldd", file).matchAll(/ => (.+) \(0x/g)].map(([, path]) => path));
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

// src/db/s3.c looks for httpfs at the same place beside libduckdb as in the conda prefix.
function extensions() {
  const below = (folder) => fs.readdirSync(join(conda, folder)).map((name) => join(folder, name));
  if (!fs.existsSync(join(conda, "duckdb/extensions"))) return [];
  return [join(below("duckdb/extensions").flatMap(below)[0], "httpfs.duckdb_extension")];
}

// MySQL's ways to log in, which src/source/database/mariadb.c looks for in the same way.
function loginPlugins() {
  return ["caching_sha2_password", "sha256_password", "client_ed25519"]
    .map((name) => `lib/mariadb/plugin/${name}.so`)
    .filter((file) => fs.existsSync(join(conda, file)));
}

// The program looks for its libraries in one folder.
const installedAs = (file) => join(privateFolder, dirname(file) === "lib/mariadb" ? join("lib", basename(file)) : file);

function bundle() {
  const later = [...extensions(), ...loginPlugins(), ...ofConda(delayed)];
  const loaded = later.flatMap((file) => [file, ...libraries(join(conda, file))]);
  const files = [...new Set([...loaded, ...libraries(program)])];
  fs.rmSync(privateFolder, { recursive: true, force: true });
  for (const file of files) relocate(join(conda, file), installedAs(file));
  relocate(program, join(prefix, "bin/tarn"));
  return new Set(files.map((file) => inConda(join(conda, file))));
}

const shipped = conda && bundle();
const isShipped = ({ name, files }) => name === "quickjs" || files.some((file) => shipped.has(file));
const licences = join(prefix, "share/doc/tarn/licenses");
writeLicences(licences, () => (conda ? condaLicences(licences, conda, isShipped) : []));
