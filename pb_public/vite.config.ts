import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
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
