// node licences.mjs FOLDER DLL... writes the licences of the archive for Windows, which has those DLLs.
import fs from "node:fs";
import { join, relative } from "node:path";
import process from "node:process";
import { checkout, condaLicences, copy, writeLicences } from "../licences.mjs";

const [folder, ...dlls] = process.argv.slice(2);
const deps = fs.realpathSync(join(checkout, ".deps"));
const listed = (name) =>
  fs
    .readFileSync(join(checkout, "deps", name), "utf8")
    .match(/^[^#\n].*/gm)
    .map((line) => line.split(" "));

function fromConda() {
  const prefix = join(deps, "windows-dlls");
  const shipped = new Set(dlls.map((dll) => relative(prefix, dll)));
  const isRuntime = ({ name }) => /-devel_win-64$|-(crt|winpthreads)-git$/.test(name); // linked in
  return [
    ...condaLicences(folder, prefix, ({ files }) => files.some((file) => shipped.has(file))),
    ...condaLicences(folder, join(deps, "windows-tools"), isRuntime),
  ];
}

function fromSource() {
  return listed("windows-sources.debian").map(([name, licence, path]) => {
    copy(join(deps, "windows/licenses", name), join(folder, name));
    return [name, path.match(/_([\d.]+\d)/)[1], licence, `Debian: ${path}`];
  });
}

function duckdb() {
  const [, name, version] = listed("windows-duckdb.list")[0][0].match(/(.+)@(.+)/);
  copy(join(deps, "windows-duckdb/LICENSE"), join(folder, "duckdb/LICENSE"));
  return ["duckdb", version, "MIT", `npm: ${name}`];
}

writeLicences(folder, () => [duckdb(), ...fromConda(), ...fromSource()]);
