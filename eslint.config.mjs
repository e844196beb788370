import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

const folders = (...names) => ({
  regex: `^(\\.\\.?/)+(${names.join("|")})(/|$)`,
  message: "Imports run one way: see docs/contributing.md.",
});
const pulumi = { group: ["@pulumi/*"], message: "Only components, policies and the program use Pulumi." };
const outsideWorld = {
  regex: "^(@azure/|@kubernetes/|node:(fs|net|http|https|child_process|os|process))",
  message: "The model is pure: it does no I/O.",
};
const restrict = (files, ...patterns) => ({ files, rules: { "no-restricted-imports": ["error", { patterns }] } });

export default defineConfig(
  { ignores: ["dist/", "node_modules/"] },
  js.configs.recommended,
  tseslint.configs.strict,
  {
    files: ["**/*.ts"],
    ignores: ["test/**", "examples/**"],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-floating-promises": "error",
      "@typescript-eslint/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
    },
  },
  restrict(["model/**"], folders("cli", "components", "hooks", "policies", "sandbox"), pulumi, outsideWorld),
  restrict(["hooks/**"], folders("cli", "components", "policies", "sandbox"), pulumi),
  restrict(["cli/**"], folders("components", "policies", "sandbox"), pulumi),
  restrict(["components/**", "index.ts"], folders("cli", "hooks", "policies", "sandbox")),
  restrict(["policies/**"], folders("cli", "components", "hooks", "sandbox")),
  restrict(["sandbox/**"], folders("cli", "components", "hooks", "model", "policies")),
);
