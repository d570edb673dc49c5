import { gzipSync } from "node:zlib";
import react from "@vitejs/plugin-react";
import { defineConfig, type Plugin } from "vite";

const MAX_SCRIPT_BYTES = 250_000;

/** Fails the build when all script together, gzipped, is over the limit. */
const scriptBudget: Plugin = {
  name: "script-budget",
  generateBundle(_, bundle) {
    const size = Object.values(bundle).reduce(
      (sum, file) => sum + (file.type === "chunk" ? gzipSync(file.code).length : 0),
      0,
    );
    if (size > MAX_SCRIPT_BYTES) {
      this.error(`The script is ${size} bytes gzipped; the limit is ${MAX_SCRIPT_BYTES}.`);
    }
  },
};

export default defineConfig({
  plugins: [react(), scriptBudget],
  resolve: { tsconfigPaths: true },
  server: { proxy: { "/api": process.env.TALOS_MANAGER_URL ?? "http://127.0.0.1:8090" } },
  build: {
    license: { fileName: "licenses.txt" },
    // The Content-Security-Policy need not allow data: URLs.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 800,
    rolldownOptions: {
      // dist is committed, so a rebuild should change files, not rename them.
      output: {
        entryFileNames: "assets/app.js",
        chunkFileNames: "assets/[name].js",
        assetFileNames: "assets/app[extname]",
      },
    },
  },
});
