// Calls JavaScript functions on behalf of node.py, which describes the messages.
// It is CommonJS, because starting the ES module loader would slow every launch.
"use strict";
const { readSync, writeSync } = require("node:fs");
const { basename } = require("node:path");
const { fileURLToPath } = require("node:url");
const { bytesOf, find, restored } = require("./helpers.cjs");
const { Unavailable, bundled, load } = require("./load.cjs");

const [channel, lifeline] = process.argv.splice(2).map(Number);
const [RESULT, THROWN, FAULT, UNAVAILABLE, UNKNOWN] = [0, 1, 2, 3, 4];

// The function broke the rules for a target, for example by returning the wrong type.
class Fault extends Error {}
// The module has no such function. The message lists those that it has, as JSON.
class Unknown extends Error {}

const inbox = Buffer.alloc(1 << 16);
let [start, end] = [0, 0];

// Each input owns its memory, so `data.buffer` holds the input and nothing else.
function take(length) {
  const data = Buffer.alloc(length);
  for (let filled = 0; filled < length; ) {
    if (start === end) [start, end] = [0, receive()];
    const copied = inbox.copy(data, filled, start, end);
    filled += copied;
    start += copied;
  }
  return data;
}

function receive() {
  try {
    return readSync(channel, inbox) || process.exit();
  } catch (error) {
    if (error.code === "EINTR") return 0;
    process.exit();
  }
}

function request() {
  const lengths = take(4 * take(4).readUInt32LE());
  const parts = [];
  for (let at = 0; at < lengths.length; at += 4) parts.push(take(lengths.readUInt32LE(at)));
  return parts;
}

function reply(status, payload) {
  const message = Buffer.concat([Buffer.from([status, 0, 0, 0, 0]), Buffer.from(payload)]);
  message.writeUInt32LE(message.length - 5, 1);
  for (let sent = 0; sent < message.length; ) sent += writeSync(channel, message, sent);
}

function typeName(value) {
  if (value === null) return "null";
  return typeof value === "object" ? (value.constructor?.name ?? "object") : typeof value;
}

function compressed(value) {
  const bytes = bytesOf(value);
  if (bytes) return bytes;
  throw new Fault(`returned ${typeName(value)}, not a Uint8Array, a string or an array`);
}

function number(value) {
  if (typeof value !== "number") throw new Fault(`returned ${typeName(value)}, not a number`);
  return String(value); // exact, and unlike JSON it keeps NaN and Infinity
}

// Only the debugger can list ES modules, or say which file defines a function.
function withDebugger(ask) {
  const session = new (require("node:inspector").Session)();
  const post = (method, parameters) => {
    let answer;
    session.post(method, parameters, (_, result) => (answer = result)); // it answers at once
    return answer;
  };
  const scripts = new Map();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { scriptId, url } }) => {
    if (url.startsWith("file:")) scripts.set(scriptId, url);
  });
  post("Debugger.enable");
  try {
    return ask(scripts, post);
  } finally {
    session.disconnect();
  }
}

function definingFile(found) {
  globalThis.ncdfuzzFunction = found;
  return withDebugger((scripts, post) => {
    const { objectId } = post("Runtime.evaluate", { expression: "ncdfuzzFunction" }).result;
    const { internalProperties = [] } = post("Runtime.getProperties", { objectId });
    const location = internalProperties.find(({ name }) => name === "[[FunctionLocation]]");
    return scripts.get(location?.value.value.scriptId) ?? "";
  });
}

const ownBuffer = (content) => Buffer.from(new Uint8Array(Buffer.from(content)).buffer);

// Tries the compressor with strings and with bytes. The answer is "strings" if it is meant for
// strings, "bytes" if it cannot take strings, and otherwise "either".
async function inputType(call, [decompressor]) {
  const attempt = async (input) => {
    try {
      const output = await call(input);
      return bytesOf(output) && { output, hex: bytesOf(output).toString("hex") };
    } catch {
      return undefined;
    }
  };
  const [text, other] = ["a sample of some text", "another, just as long"];
  const [fromString, fromBytes] = [await attempt(text), await attempt(ownBuffer(text))];
  if (!fromString || !fromBytes) return fromString ? "strings" : fromBytes ? "bytes" : "either";
  // A function of bytes may read every letter of a string as NaN, and raise no error.
  if (fromString.hex === (await attempt(other))?.hex)
    return fromBytes.hex === (await attempt(ownBuffer(other)))?.hex ? "either" : "bytes";
  if (decompressor) {
    const decompress = await open(String(decompressor));
    const back = await (async () => decompress(fromString.output))().catch(() => undefined);
    if (back) return typeof back === "string" ? "strings" : "either";
  }
  // A function of strings may turn a Buffer into text, which loses bytes that are not UTF-8.
  const binary = ownBuffer([0xff, 0xfe, 0x61, 0x80]);
  const decodes = (await attempt(binary))?.hex === (await attempt(String(binary)))?.hex;
  const isPlain = typeof fromBytes.output === "string" || Array.isArray(fromBytes.output);
  return decodes || (isPlain && fromString.hex !== fromBytes.hex) ? "strings" : "either";
}

// The decompressor gets the very value that the compressor returned, whatever its type.
let latest;

const operations = {
  versions: () => JSON.stringify(process.versions),
  source: (call) => definingFile(call.found),
  type: inputType,
  files() {
    const scripts = withDebugger((scripts) => [...scripts.values()].map((url) => fileURLToPath(url)));
    return JSON.stringify([...scripts, ...Object.keys(require.cache), ...bundled]);
  },
  async compress(call, [data]) {
    const output = await call(data);
    latest = { output, bytes: compressed(output) };
    return latest.bytes;
  },
  decompress: async (call, [data]) =>
    restored(await call(latest?.bytes.equals(data) ? latest.output : data)),
  async sizes(call, inputs) {
    const sizes = [];
    for (const data of inputs) sizes.push(compressed(await call(data)).length);
    return sizes.join(" ");
  },
  distance: async (call, inputs) => number(await call(...inputs)),
};

// The names of the error's classes, and its message with the innermost line outside Node itself.
function describe(error) {
  if (!(error instanceof Error))
    return { types: [], message: require("node:util").inspect(error) };
  const types = [error.name];
  for (let each = Object.getPrototypeOf(error); each !== Object.prototype && each; ) {
    types.push(each.constructor?.name);
    each = Object.getPrototypeOf(each);
  }
  // A subclass that sets no name of its own inherits "Error", which says less than its class.
  if (types[0] === "Error") types.shift();
  const names = types.map((name) => String(name).replace(/[^\w$]/g, "") || "Error");
  const message = String(error.message).slice(0, 160);
  const stack = String(error.stack);
  for (const frame of stack.replace(error.message, "").split("\n    at ").slice(1)) {
    const [, place, line] = frame.match(/(?:^(?:async )?| \()((?:file:)?\/.*):(\d+):\d+\)?$/m) ?? [];
    const file = place?.startsWith("file:") ? fileURLToPath(place) : place;
    if (file && !frame.includes("eval at ") && !file.startsWith(__dirname))
      return { types: names, message: `${message} (${basename(file)}, line ${line})` };
  }
  return { types: names, message };
}

let watcher;

// A thread of its own sees the parent die, even while the user's code is stuck in a loop.
function watchParent() {
  const code = `
    new (require("node:net").Socket)({ fd: ${lifeline}, writable: false })
      .on("close", () => process.kill(process.pid, "SIGKILL"))
      .resume();`;
  watcher ??= new (require("node:worker_threads").Worker)(code, { eval: true });
  watcher.unref();
}

const functions = new Map();

async function open(name) {
  if (functions.has(name)) return functions.get(name);
  const [place, root, steps] = JSON.parse(name);
  if (!place.startsWith("node:")) watchParent();
  const module = await load(place, root);
  let call;
  try {
    call = find(module, ...steps);
  } catch (error) {
    if (!error?.message?.startsWith("There is no function")) throw error;
    throw new Unknown(JSON.stringify(namesNear(module, steps)));
  }
  if (/^class\b/.test(Function.prototype.toString.call(call.found)))
    throw new Unavailable("That is a class. Name one of its methods, as in 'Class(4).method'.");
  functions.set(name, call);
  return call;
}

// The first name that is missing, and the names that the user could have meant in its place.
function namesNear(module, steps) {
  let owner = { ...(module.default instanceof Object && module.default), ...module };
  for (const [name, given] of steps) {
    const value = owner[name];
    if (!(value instanceof Object) || name === steps.at(-1)[0]) {
      const members = Object.entries(Object.getOwnPropertyDescriptors(owner));
      const usable = members.filter(([, { value, get }]) => get || value instanceof Object);
      return [name, usable.map(([key]) => key).filter((key) => key !== "constructor")];
    }
    owner = (given && value.prototype) || value;
  }
}

async function serve() {
  for (;;) {
    const [header, name, ...inputs] = request();
    const [operation, asText] = String(header).split(" ");
    try {
      const call = await open(String(name));
      reply(RESULT, await operations[operation](call, asText ? inputs.map(String) : inputs));
    } catch (error) {
      if (error instanceof Fault) reply(FAULT, error.message);
      else if (error instanceof Unavailable) reply(UNAVAILABLE, error.message);
      else if (error instanceof Unknown) reply(UNKNOWN, error.message);
      else reply(THROWN, JSON.stringify(describe(error)));
    }
    // zlib frees its streams from the event loop, which blocking reads would never let run.
    await new Promise(setImmediate);
  }
}

// Ctrl-C reaches the whole process group, and the parent still has findings to confirm.
process.on("SIGINT", () => {});
process.once("beforeExit", () => reply(FAULT, "returned a promise that never settles"));
serve();
