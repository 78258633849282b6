// node build.js FOLDER bundles the page and the report into FOLDER.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const outdir = resolve(process.argv[2]);
process.chdir(fileURLToPath(new URL(".", import.meta.url)));

const installed = "node_modules/.installed";
if (!existsSync(installed) || !readFileSync(installed).equals(readFileSync("package-lock.json"))) {
  execFileSync("npm", ["ci", "--loglevel=error"], { stdio: "inherit" });
  copyFileSync("package-lock.json", installed);
}

const { build } = await import("esbuild");
await build({
  entryPoints: ["src/app.tsx", "src/report.tsx", "src/index.html", "src/icon.svg"],
  outdir,
  bundle: true,
  minify: true,
  target: "es2022",
  loader: { ".html": "copy", ".svg": "copy", ".woff2": "dataurl" },
  define: { "process.env.NODE_ENV": '"production"' },
  logLevel: "warning",
});
