/* global native, requestText */
// The body of the function that js.c calls. It links the files of this folder as CommonJS modules.
"use strict";

const loaded = new Map([
  ["native", { exports: native }],
  ["request", { exports: JSON.parse(requestText) }],
]);

function link(id) {
  const name = id.replace("./", "");
  if (!loaded.has(name)) {
    const linked = { exports: {} };
    loaded.set(name, linked);
    native.embedded(name)(linked, link);
  }
  return loaded.get(name).exports;
}

return link("./main")();
