// Loads @dataform/core unchanged, and gives the parts of it that tarn extends.
"use strict";

const native = require("native");

// The bundle starts each of its modules with `.call(exports, module, exports, require)`.
function loadWithInternals(requireFromRoot) {
  const call = Function.prototype.call;
  let internal;
  Function.prototype.call = function (self, ...rest) {
    Function.prototype.call = call;
    internal = rest[2];
    return this.apply(self, rest);
  };
  const loaded = { exports: {} };
  native.embedded("core")(loaded, requireFromRoot, "index.js");
  return [loaded.exports, internal];
}

globalThis.global = globalThis;
const [core, internal] = loadWithInternals((id) => require("./modules").load(id, "."));

// The numbers are those of the version in deps/npm.list.
module.exports = {
  core,
  session: core.session,
  protos: internal(1485).dataform,
  protoChecks: internal(5446),
  utils: internal(3203),
  ...internal(6469), // CompilationSql
  ...internal(1946), // ActionBuilder
  ...internal(9038), // Table, TableContext
  ...internal(417), // View, ViewContext
  ...internal(4901), // IncrementalTable, IncrementalTableContext
  ...internal(2935), // Operation, OperationContext
  ...internal(7726), // Assertion, AssertionContext
  ...internal(1254), // Declaration
  ...internal(7396), // Test
};
