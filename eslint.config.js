import js from "@eslint/js";

export default [
  { ignores: ["target/", "reports/"] },
  js.configs.recommended,
  { files: ["k6/*.js"], languageOptions: { globals: { __ENV: "readonly", console: "readonly", open: "readonly" } } },
];
