// Code that bridge.cjs shares with exported tests, so that both call a target in the same way.
// The exporter copies the sections that a test needs. Each begins with a "helper" comment.

// helper: find
// A step is [name] or [name, arguments]. Arguments on the last step follow the inputs of each call.
// On an earlier step they make an object, as in `new Matcher(3).similarity`.
function find(module, ...steps) {
  // A CommonJS module's exports may be on its default export, or be the default export.
  for (const start of [module, module.default, { default: module }]) {
    let [owner, value] = [undefined, start];
    for (const [name, given] of steps.slice(0, -1)) {
      [owner, value] = [value, value?.[name]];
      if (given && typeof value === "function")
        value = value.prototype ? new value(...given) : value.apply(owner, given);
    }
    const [name, given = []] = steps.at(-1);
    const found = value?.[name];
    if (typeof found === "function")
      return Object.assign((...inputs) => found.call(value, ...inputs, ...given), { found });
  }
  throw new ReferenceError(`There is no function ${steps.map(([name]) => name).join(".")}`);
}

// helper: bytesOf
// A string counts two bytes for each UTF-16 code unit, and an array one for each element.
function bytesOf(output) {
  if (typeof output === "string") return Buffer.from(output, "utf16le");
  if (Array.isArray(output)) return Buffer.from(output.map((item) => Number(item) & 255));
  if (ArrayBuffer.isView(output))
    return Buffer.from(output.buffer, output.byteOffset, output.byteLength);
  if (output?.[Symbol.toStringTag] === "ArrayBuffer") return Buffer.from(output);
}

// helper: restored
// A decompressor's result as bytes, to compare with the input. Text counts as its UTF-8.
function restored(result) {
  if (typeof result === "string" && String(Buffer.from(result)) === result)
    return Buffer.from(result);
  const isByte = (item) => item === (item & 255);
  const isBytes = Array.isArray(result) ? result.every(isByte) : typeof result !== "string";
  return (isBytes && bytesOf(result)) || Buffer.from(`<${typeof result} ${JSON.stringify(result)}>`);
}

// helper: exports
module.exports = { find, bytesOf, restored };
