// Where the compiler is, and what is noted about each action beside Dataform's own record.
"use strict";

const notes = new Map();

const state = {
  loading: [], // the files being loaded, innermost last
  sqlxLine: undefined, // of the config block, while a SQLX file declares its action
  action: undefined, // the one whose SQL is being evaluated
  context: undefined, // its ctx
  pieces: new Map(), // each text that its SQLX gave, with the `piece` that lines.h describes

  notesOf(action) {
    if (!notes.has(action)) notes.set(action, {});
    return notes.get(action);
  },

  // Replaces a method by `wrapper(original, ...arguments)`.
  wrap(object, name, wrapper) {
    const original = object[name];
    object[name] = function (...values) {
      return wrapper.call(this, (...given) => original.apply(this, given), ...values);
    };
  },
};

module.exports = state;
