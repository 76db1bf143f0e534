import js from "@eslint/js";
import globals from "globals";

// Users' text must stay text, so nothing may turn a string into markup.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "write"];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property }))],
    },
  },
];
