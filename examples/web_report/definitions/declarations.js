/* global declare */
// The sources of these names supply the tables.
for (const name of ["pages", "crux"]) {
  declare({ schema: "bronze", name });
}
