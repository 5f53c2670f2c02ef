// node bundle.mjs SOURCE_FOLDER OUTPUT.cpp: bundles the console, and writes it as console_files().

import { build } from "esbuild";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, extname, join, resolve } from "node:path";
import { gzipSync } from "node:zlib";

const [source, output] = process.argv.slice(2);
const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

const { outputFiles } = await build({
  entryPoints: [
    { in: join(source, "main.tsx"), out: "console" },
    { in: join(source, "styles/all.css"), out: "console" },
  ],
  nodePaths: [resolve("node_modules")],
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome110", "firefox115", "safari16"],
  outdir: ".",
  write: false,
});
const files = [
  ...["index.html", "icon.svg"].map((name) => [name, readFileSync(join(source, name))]),
  ...outputFiles.map((file) => [basename(file.path), file.contents]),
];

const literal = (bytes) =>
  `{"${Array.from(bytes, (byte) => `\\${byte.toString(8)}`).join("")}", ${bytes.length}}`;
const entries = files.map(([name, bytes]) => {
  const etag = `W/"${createHash("sha256").update(bytes).digest("hex").slice(0, 20)}"`;
  const texts = [name === "index.html" ? "/" : `/${name}`, `${types[extname(name)]}; charset=utf-8`, etag];
  return `{${texts.map((text) => JSON.stringify(text))}, ${literal(bytes)}, ${literal(gzipSync(bytes, { level: 9 }))}}`;
});
writeFileSync(
  output,
  `#include "server/console/console.h"
std::span<const berth::server::ConsoleFile> berth::server::console_files() {
  static constexpr ConsoleFile kFiles[]{${entries.join(",\n")}};
  return kFiles;
}
`,
);
