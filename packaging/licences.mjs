// Copies the licence texts of all that is shipped into a folder, and writes their index.
import fs from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath, URL } from "node:url";

export const checkout = fileURLToPath(new URL("..", import.meta.url));
const read = (path) => fs.readFileSync(path, "utf8");
const readJson = (path) => JSON.parse(read(path));

export function copy(from, to) {
  fs.cpSync(from, to, { recursive: true, dereference: true });
}

// Conda keeps most licence texts in its cache of packages, and not in the prefix.
export function condaLicences(folder, conda, isShipped) {
  return fs
    .readdirSync(join(conda, "conda-meta"))
    .filter((name) => name.endsWith(".json"))
    .map((name) => readJson(join(conda, "conda-meta", name)))
    .filter(isShipped)
    .map(({ name, version, license, files: own, extracted_package_dir: cached }) => {
      const info = join(cached, "info");
      if (!fs.existsSync(info)) throw new Error(`${cached} is gone: delete ${conda}, and run make again`);
      if (fs.existsSync(join(info, "licenses"))) copy(join(info, "licenses"), join(folder, name));
      for (const file of own.filter((path) => /licenses/i.test(path)))
        copy(join(conda, file), join(folder, name, basename(file)));
      return [name, version, license, readJson(join(info, "about.json")).home];
    });
}

function pageLicences(folder) {
  return Object.entries(readJson(join(checkout, "ui/package-lock.json")).packages)
    .filter(([path, item]) => path && !item.dev && !item.optional)
    .map(([path, { version, license }]) => {
      const name = path.replace(/.*node_modules\//, "");
      const from = join(checkout, "ui", path);
      for (const file of fs.readdirSync(from).filter((entry) => /^(licen[sc]e|notice)/i.test(entry)))
        copy(join(from, file), join(folder, name, file));
      return [name, version, license, `npm: ${name}`];
    });
}

// Its package has no licence file, so it gets its bundle's opening notice, and long's Apache text.
function dataformLicences(folder) {
  const notices = join(checkout, ".deps/notices");
  if (!fs.existsSync(notices)) throw new Error(`${notices} is missing; run: scripts/install-deps notices`);
  const bundled = [...read(join(checkout, "deps/notices.list")).matchAll(/^([^#\s]+)@\S+ \S+ (\S+)$/gm)];
  for (const [, name] of bundled) copy(join(notices, name), join(folder, name));

  const core = "@dataform/core";
  const version = read(join(checkout, "deps/npm.list")).match(/core@(\S+)/)[1];
  const opening = read(join(checkout, ".deps/npm/bundle.js")).match(/^(\/\/.*\n)+/)[0];
  fs.mkdirSync(join(folder, core), { recursive: true });
  fs.writeFileSync(join(folder, core, "LICENSE"), opening + read(join(notices, "long/LICENSE")));
  return [
    [core, version, "Apache-2.0", `npm: ${core}`],
    ...bundled.map(([, name, licence]) => [name, `as in ${core}`, licence, `npm: ${name}`]),
  ];
}

/** `libraryLicences` copies those of the native libraries, and gives their rows of the index. */
export function writeLicences(folder, libraryLicences) {
  fs.rmSync(folder, { recursive: true, force: true });
  const rows = [
    ["package", "version", "licence", "source"],
    ...libraryLicences(),
    ...dataformLicences(folder),
    ...pageLicences(folder),
  ];
  fs.writeFileSync(join(folder, "index.tsv"), rows.map((row) => `${row.join("\t")}\n`).join(""));
}
