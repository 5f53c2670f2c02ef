import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  ...typescript.configs.recommended,
  { rules: { eqeqeq: "error", "no-eval": "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["web/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["web/src/**"], languageOptions: { globals: globals.node } },
  // Browser tests pass functions to the page.
  { files: ["tests/**"], languageOptions: { globals: globals.browser } },
];
