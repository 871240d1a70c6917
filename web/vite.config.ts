import { gzipSync } from "fflate";
import { defineConfig, type Plugin } from "vite";

/** Keeps each asset only gzipped. Node's own zlib gives other bytes on other machines, and dist is committed. */
const precompress: Plugin = {
  name: "precompress",
  generateBundle: {
    order: "post",
    handler(_, bundle) {
      for (const [name, file] of Object.entries(bundle)) {
        if (!name.startsWith("assets/")) continue;
        const plain = Buffer.from(file.type === "chunk" ? file.code : file.source);
        delete bundle[name];
        this.emitFile({ type: "asset", fileName: `${name}.gz`, source: gzipSync(plain, { level: 9, mtime: 0 }) });
      }
    },
  },
};

export default defineConfig({
  base: "./",
  plugins: [precompress],
  build: {
    rolldownOptions: { checks: { moduleLevelDirective: false } },
    assetsInlineLimit: 0,
    license: { fileName: "NOTICES.md" },
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    target: ["chrome123", "firefox128", "safari18"],
  },
  server: { proxy: { "/api": { target: process.env.DAG_ENGINE_SERVER ?? "http://127.0.0.1:8090", ws: true } } },
});
