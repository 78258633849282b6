// Run from the repository's root, so that it covers every script there.
import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores([".deps", "build", "**/.tarn"]),
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  {
    files: ["ui/src/**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      // Values from data must never be parsed as markup.
      "no-restricted-syntax": [
        "error",
        "JSXAttribute[name.name='dangerouslySetInnerHTML']",
        "Identifier[name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]",
      ],
    },
  },
  { files: ["ui/*.js", "{tests,packaging}/**/*.{js,mjs}"], languageOptions: { globals: globals.node } },
  // Functions that a browser test hands to the page run there.
  { files: ["tests/ui/**"], languageOptions: { globals: globals.browser } },
  { files: ["{src,examples,bench}/**/*.js"], languageOptions: { sourceType: "commonjs" } },
);
