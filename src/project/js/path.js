// Node's "path" module, for POSIX. The working folder is the project's.
"use strict";

const ROOT = "/project";

function normalize(path) {
  const absolute = path.startsWith("/");
  const parts = [];
  for (const part of path.split("/")) {
    if (part === "" || part === ".") continue;
    if (part !== "..") parts.push(part);
    else if (parts.length && parts.at(-1) !== "..") parts.pop();
    else if (!absolute) parts.push(part);
  }
  const tail = parts.length && path.endsWith("/") ? "/" : "";
  return (absolute ? "/" : "") + parts.join("/") + tail || ".";
}

const trimmed = (path) => path.replace(/(.)\/+$/, "$1");
const join = (...parts) => normalize(parts.filter(Boolean).join("/"));
const isAbsolute = (path) => path.startsWith("/");
const resolve = (...parts) =>
  trimmed(parts.reduce((base, part) => (isAbsolute(part) ? normalize(part) : join(base, part)), ROOT));

function dirname(path) {
  const slash = trimmed(path).lastIndexOf("/");
  return slash < 0 ? "." : path.slice(0, slash) || "/";
}

function basename(path, suffix) {
  const name = trimmed(path).split("/").pop();
  return suffix && name !== suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name;
}

function extname(path) {
  const name = basename(path);
  const dot = name.lastIndexOf(".");
  return dot > 0 && name !== ".." ? name.slice(dot) : "";
}

function relative(from, to) {
  const [up, down] = [from, to].map((path) => resolve(path).split("/").filter(Boolean));
  let shared = 0;
  while (shared < up.length && up[shared] === down[shared]) shared++;
  return [...up.slice(shared).fill(".."), ...down.slice(shared)].join("/");
}

function parse(path) {
  const ext = extname(path);
  const dir = trimmed(path).includes("/") ? dirname(path) : "";
  return { root: isAbsolute(path) ? "/" : "", dir, base: basename(path), ext, name: basename(path, ext) };
}

function format({ root = "", dir = root, name = "", ext = "", base = name + ext }) {
  return dir && dir !== root ? `${dir}/${base}` : root + base;
}

const path = { sep: "/", delimiter: ":", normalize, join, isAbsolute, resolve, dirname, basename };
module.exports = Object.assign(path, { extname, relative, parse, format, posix: path });
