// The little of Node that Dataform lets a project see.
"use strict";

const native = require("native");

const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

function regroup(values, from, to, pad) {
  const bits = Array.from(values, (value) => value.toString(2).padStart(from, "0")).join("");
  const groups = bits.match(new RegExp(`.{${pad ? 1 : to},${to}}`, "g")) ?? [];
  return groups.map((group) => parseInt(group.padEnd(to, "0"), 2));
}

const hex = (byte) => byte.toString(16).padStart(2, "0");

const ENCODINGS = {
  utf8: {
    bytes: (text) => Array.from(unescape(encodeURIComponent(text)), (c) => c.charCodeAt(0)),
    text: (bytes) => decodeURIComponent(Array.from(bytes, (byte) => `%${hex(byte)}`).join("")),
  },
  hex: {
    bytes: (text) => (text.match(/../g) ?? []).map((pair) => parseInt(pair, 16)),
    text: (bytes) => Array.from(bytes, hex).join(""),
  },
  base64: {
    bytes(text) {
      const digits = [...text.replaceAll("-", "+").replaceAll("_", "/")].map((c) => BASE64.indexOf(c));
      return regroup(
        digits.filter((digit) => digit >= 0),
        6,
        8,
        false,
      );
    },
    text(bytes) {
      const text = regroup(bytes, 8, 6, true)
        .map((digit) => BASE64[digit])
        .join("");
      return text.padEnd(Math.ceil(text.length / 4) * 4, "=");
    },
  },
};

function encodingOf(name = "utf8") {
  const encoding = ENCODINGS[name.toLowerCase().replace("-", "")];
  if (!encoding) throw new TypeError(`Buffer has no encoding "${name}" here, only utf8, hex and base64`);
  return encoding;
}

class Bytes extends Uint8Array {
  static from(value, encoding) {
    return new Bytes(typeof value === "string" ? encodingOf(encoding).bytes(value) : value);
  }

  static byteLength(value, encoding) {
    return Bytes.from(value, encoding).length;
  }

  static isBuffer(value) {
    return value instanceof Bytes;
  }

  toString(encoding) {
    return encodingOf(encoding).text(this);
  }
}

function shown(value) {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value);
  } catch {
    return String(value);
  }
}

const log = (...values) => native.print(values.map(shown).join(" "));

module.exports = {
  Buffer: Bytes,
  console: { log, info: log, warn: log, error: log, debug: log, trace: log, dir: log, table: log },
  process: { env: {} },
};
