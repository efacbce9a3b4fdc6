import recommended from "@eslint/js";

const writesMarkup = [
  "innerHTML",
  "outerHTML",
  "insertAdjacentHTML",
  "createContextualFragment",
  "setHTMLUnsafe",
];

export default [
  recommended.configs.recommended,
  {
    rules: {
      "no-restricted-properties": [
        "error",
        ...writesMarkup.map((property) => ({ property, message: "Use h()." })),
      ],
      "no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
      complexity: ["error", 16],
      eqeqeq: "error",
      "max-lines": ["error", 400],
      "no-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      // The names of a browser and of Node are known to tsc, and a test that uses an unknown one fails.
      "no-undef": "off",
    },
  },
];
