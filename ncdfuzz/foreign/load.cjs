// Loads what a target's name points to: a file, an npm package or one of Node's own modules.
"use strict";
const { Module, createRequire, registerHooks } = require("node:module");
const { join } = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");

class Unavailable extends Error {}

// Files that esbuild merged into one module, and that Node therefore never saw.
const bundled = [];

async function load(place, root) {
  if (place.startsWith("node:")) return require(place);
  if (place.startsWith("npm:")) return loadPackage(place.slice(4), join(root, "package.json"));
  return /\.[cm]?ts$/.test(place) ? loadTypeScript(place) : import(place);
}

function resolve(name, from) {
  try {
    return createRequire(from).resolve(name);
  } catch {
    return undefined;
  }
}

// Only `require` finds a subpath that has no suffix, and only `import` finds a package that
// exports nothing but ES modules.
function loadPackage(name, from) {
  const file = resolve(name, from);
  return file ? import(pathToFileURL(file)) : importFrom(name, from);
}

// `import()` searches from the file that contains it, so it is compiled as part of the project.
function importFrom(name, from) {
  const importer = new Module(from);
  importer._compile("module.exports = (name) => import(name);", `${from}.cjs`);
  return importer.exports(name);
}

// The project's own tools come first, since Node refuses enums and imports without a suffix.
async function loadTypeScript(url) {
  process.setSourceMapsEnabled(true); // so that errors name the lines of the TypeScript
  const project = createRequire(url);
  if (resolve("tsx/esm/api", url)) {
    project("tsx/cjs/api").register();
    (await importFrom("tsx/esm/api", fileURLToPath(url))).register();
    return import(url);
  }
  if (resolve("esbuild", url)) return loadBundle(project("esbuild"), url);
  return import(url).catch((error) => {
    if (!/TYPESCRIPT_SYNTAX|MODULE_NOT_FOUND|DIR_IMPORT/.test(error?.code)) throw error;
    throw new Unavailable(
      `Node alone cannot load it: ${error.message}. If the code is right, it needs a compiler. ` +
        "Run `npm install --save-dev tsx` in the project.",
    );
  });
}

async function loadBundle(esbuild, url) {
  const isCommonJs = url.endsWith(".cts");
  const { outputFiles, metafile } = await esbuild.build({
    entryPoints: [fileURLToPath(url)],
    outfile: fileURLToPath(`${url}.js`),
    absWorkingDir: process.cwd(),
    bundle: true,
    packages: "external",
    platform: "node",
    format: isCommonJs ? "cjs" : "esm",
    target: `node${process.versions.node}`,
    sourcemap: "inline",
    metafile: true,
    write: false,
    logLevel: "silent",
  });
  await esbuild.stop?.();
  bundled.push(...Object.keys(metafile.inputs).map((file) => join(process.cwd(), file)));
  // The bundle is served under the file's own URL, so that it finds the project's packages.
  const format = isCommonJs ? "commonjs" : "module";
  const served = { format, source: outputFiles[0].text, shortCircuit: true };
  registerHooks({ load: (asked, context, next) => (asked === url ? served : next(asked, context)) });
  return import(url);
}

module.exports = { Unavailable, bundled, load };
