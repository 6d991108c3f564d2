// Landmarks by regressing Local Binary Features, in browsers and Node. lbf.d.ts documents it.
// The records and the functions in lbf.wasm are those of the C library's header.

import * as about from "./about.js";

const LANDMARKS = about.names.length;
const SHAPE_HEAD = 10; // numbers before the points
const SHAPE_NUMBERS = SHAPE_HEAD + 4 * LANDMARKS + 4;
const FORMATS = { grey: [1, 1], rgb: [2, 3], bgr: [3, 3], rgba: [4, 4], bgra: [5, 4] }; // code, bytes
const CODES = [
  ...["OK", "BAD_ARGUMENT", "BAD_MODEL", "OTHER_BUILD", "BAD_IMAGE"],
  ...["BAD_BOX", "TOO_SMALL", "TOO_LARGE", "CROWDED"],
];
const [FIRST_ROOM, MOST_SHAPES, MOST_TRACKED] = [128, 1 << 16, 128];
const [PAGE, CACHE_LINE, MOST_BYTES] = [1 << 16, 64, 2 ** 31 - 1];

export class LbfError extends Error {
  constructor(code, message, options) {
    super(message, options);
    this.name = "LbfError";
    this.code = code;
  }
}

function demand(condition, code, message) {
  if (!condition) throw new LbfError(code, message);
}

export async function load({
  wasm = new URL("lbf.wasm", import.meta.url),
  model = new URL("model.bin", import.meta.url),
} = {}) {
  const [code, data] = await Promise.all([bytesOf(wasm), bytesOf(model)]);
  const { instance } = await WebAssembly.instantiate(code).catch((cause) => {
    const reason = "lbf.wasm is damaged, or WebAssembly with SIMD is not available here";
    throw new LbfError("NOT_LOADED", `${reason}: ${cause.message}`, { cause });
  });
  return new Model(new Runtime(instance.exports, data));
}

async function bytesOf(source) {
  if (ArrayBuffer.isView(source)) {
    return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  }
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  try {
    if (globalThis.process?.versions?.node && !/^(https?|data|blob):/.test(source)) {
      const files = await import(/* webpackIgnore: true */ /* @vite-ignore */ "node:fs/promises");
      return await files.readFile(/^file:/.test(source) ? new URL(source) : source);
    }
    const response = await fetch(source);
    if (!response.ok) throw new Error(`the server answers ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    throw new LbfError("NOT_LOADED", `${source} cannot be read: ${cause.message}`, { cause });
  }
}

/** The instance's memory. It grows as needed, which leaves earlier views of it empty. */
class Heap {
  #memory;
  #start;
  #blocks = []; // in use, by rising address
  #orphans = new FinalizationRegistry((block) => this.free(block));

  constructor(memory, start) {
    this.#memory = memory;
    this.#start = start;
    this.#makeViews();
  }

  /** The first gap that is large enough. The block is freed with its `owner` at the latest. */
  take(size, owner) {
    const lineAfter = (address) => Math.ceil(address / CACHE_LINE) * CACHE_LINE;
    let [at, index] = [lineAfter(this.#start), 0];
    for (; index < this.#blocks.length && this.#blocks[index].at < at + size; index++) {
      at = lineAfter(this.#blocks[index].at + this.#blocks[index].size);
    }
    demand(at + size <= MOST_BYTES, "TOO_LARGE", "this would take more than 2 GB of memory");
    if (at + size > this.bytes.length) {
      this.#memory.grow(Math.ceil((at + size - this.bytes.length) / PAGE));
      this.#makeViews();
    }
    const block = { at, size };
    this.#blocks.splice(index, 0, block);
    if (owner) this.#orphans.register(owner, block);
    return block;
  }

  free(block) {
    this.#blocks = this.#blocks.filter((other) => other !== block);
  }

  /** `block` if it has `size` bytes, or else a new one in its place. */
  grow(block, size) {
    if (block.size >= size) return block;
    this.free(block);
    block.size = 0; // in case that there is no new one
    return this.take(size);
  }

  #makeViews() {
    const { buffer } = this.#memory;
    this.bytes = new Uint8Array(buffer);
    this.ints = new Int32Array(buffer);
    this.floats = new Float32Array(buffer);
    this.doubles = new Float64Array(buffer);
  }
}

/** An open model, and the records and buffers that its calls share. */
class Runtime {
  pixels = { size: 0 };
  scratch = { size: 0 };
  shapes = { size: 0 };

  constructor(exports, data) {
    this.c = exports;
    this.heap = new Heap(exports.memory, exports.__heap_base.value);
    const record = () => this.heap.take(CACHE_LINE).at;
    [this.model, this.image, this.options, this.box] = [record(), record(), record(), record()];
    const { at } = this.heap.take(data.length);
    this.heap.bytes.set(data, at);
    this.checked(exports.lbf_open(this.model, at, data.length, LANDMARKS));
  }

  checked(result) {
    if (result >= 0) return result;
    const text = this.heap.bytes.subarray(this.c.lbf_error_text(result));
    throw new LbfError(CODES[-result], String.fromCharCode(...text.subarray(0, text.indexOf(0))));
  }

  /** Fills the image record, and makes room for `most` shapes and for a search if there is one. */
  prepare(source, most, searches) {
    const image = pixelsOf(source);
    const { heap } = this;
    const { data, width, height, stride = 0 } = image;
    const size = data.length;
    const sound = [width, height, stride].every((n) => Number.isInteger(n) && n <= MOST_BYTES);
    const sides = sound && width > 0 && height > 0 && stride >= 0;
    demand(sides, "BAD_IMAGE", "an image's width, height and stride are positive whole numbers");
    const format = image.format ?? ["grey", , "rgb", "rgba"][size / (width * height) - 1];
    demand(format, "BAD_IMAGE", "the data's length does not tell the image's format: name it");
    let at = data.byteOffset;
    if (data.buffer !== heap.bytes.buffer) {
      at = (this.pixels = heap.grow(this.pixels, size)).at;
      heap.bytes.set(data, at);
    }
    heap.ints.set([at, 0, size, width, height, stride, formatNamed(format)[0]], this.image / 4);
    const needed = this.c.lbf_scratch_size(this.model, searches ? width : 0, height, most);
    this.scratch = heap.grow(this.scratch, this.checked(needed));
    this.shapes = heap.grow(this.shapes, 4 * SHAPE_NUMBERS * most);
  }

  setOptions(given, known) {
    for (const [name, value] of Object.entries(given)) {
      demand(known.includes(name), "BAD_ARGUMENT", `${name} is not one of ${known.join(", ")}`);
      const [isSound, meaning] = OPTIONS[name];
      const sound = value === undefined || isSound(value);
      demand(sound, "BAD_ARGUMENT", `${name} is ${value}, but must be ${meaning}`);
    }
    const { minSize = 0, maxSize = 0, minScore, fps = 0, limit = 0, smooth = true } = given;
    demand(!maxSize || minSize <= maxSize, "BAD_ARGUMENT", "minSize is above maxSize");
    const score = minScore === 0 ? Number.MIN_VALUE : (minScore ?? 0); // 0 stands for the default
    const flags = [given.anyRotation, Math.min(limit, MOST_SHAPES), !smooth, given.thorough];
    this.heap.doubles.set([minSize, maxSize, score, fps], this.options / 8);
    this.heap.ints.set(flags, this.options / 4 + 8);
  }

  /** Copies of the shapes that a call with this `result` has written. */
  results(result, tracked) {
    const [count, shapes] = [this.checked(result), []];
    for (let at = this.shapes.at / 4; shapes.length < count; at += SHAPE_NUMBERS) {
      const row = this.heap.floats.slice(at, at + SHAPE_NUMBERS);
      const irises = SHAPE_HEAD + 2 * LANDMARKS;
      shapes.push({
        score: row[0],
        id: tracked ? this.heap.ints[at + 1] : null,
        mirrored: this.heap.ints[at + 2] !== 0,
        box: [row[3], row[4], row[5], row[6]],
        pose: about.hasPose ? { yaw: row[7], pitch: row[8], roll: row[9] } : null,
        points: row.subarray(SHAPE_HEAD, irises),
        irises: about.hasIrises ? row.subarray(irises, irises + 4) : null,
        errors: row.subarray(irises + 4, irises + 4 + LANDMARKS),
        visible: row.subarray(irises + 4 + LANDMARKS),
      });
    }
    return shapes;
  }
}

const POSITIVE = [(value) => Number.isFinite(value) && value > 0, "a positive number"];
const FLAG = [(value) => typeof value === "boolean", "true or false"];
const OPTIONS = {
  minSize: POSITIVE,
  maxSize: [(value) => typeof value === "number" && value > 0, "a positive number"],
  minScore: [(value) => Number.isFinite(value) && value >= 0 && value <= 1, "from 0 to 1"],
  fps: POSITIVE,
  limit: [(value) => Number.isInteger(value) && value > 0, "a whole number from 1 up"],
  anyRotation: FLAG,
  smooth: FLAG,
  thorough: FLAG,
};

function formatNamed(name) {
  const known = Object.hasOwn(FORMATS, name);
  demand(known, "BAD_IMAGE", `the format ${name} is not one of ${Object.keys(FORMATS).join(", ")}`);
  return FORMATS[name];
}

let context; // of the canvas through which browsers' pictures are read

/** `source` itself if it has bytes, or else the ImageData of a video, canvas, image or bitmap. */
export function pixelsOf(source) {
  if (source?.data) {
    const isBytes = /^Uint8(Clamped)?Array$/.test(source.data[Symbol.toStringTag]);
    demand(isBytes, "BAD_IMAGE", "an image's data is a Uint8Array or a Uint8ClampedArray");
    return source;
  }
  const width = source?.videoWidth ?? source?.naturalWidth ?? source?.displayWidth ?? source?.width;
  const height =
    source?.videoHeight ?? source?.naturalHeight ?? source?.displayHeight ?? source?.height;
  const drawable = width !== undefined && globalThis.OffscreenCanvas;
  demand(drawable, "BAD_IMAGE", "give {data, width, height}, or a video, canvas, image or bitmap");
  demand(width && height, "BAD_IMAGE", "the picture is empty: wait until it has loaded");
  context ??= new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  if (context.canvas.width !== width || context.canvas.height !== height) {
    Object.assign(context.canvas, { width, height });
  }
  try {
    context.globalCompositeOperation = "copy"; // or the last picture would show through this one
    context.drawImage(source, 0, 0, width, height);
    return context.getImageData(0, 0, width, height);
  } catch (cause) {
    context = undefined; // a picture from another origin spoils a canvas for good
    throw new LbfError("BAD_IMAGE", `the picture cannot be read: ${cause.message}`, { cause });
  }
}

class Model {
  names = Object.freeze(about.names);
  outlines = Object.freeze(about.outlines);
  hasIrises = about.hasIrises;
  hasPose = about.hasPose;
  terms = about.terms;
  #runtime;

  constructor(runtime) {
    this.#runtime = runtime;
  }

  align(source, box) {
    const r = this.#runtime;
    demand(box?.length === 4, "BAD_BOX", "a box is [left, top, right, bottom]");
    r.prepare(source, 1, false);
    r.heap.floats.set(box, r.box / 4);
    r.checked(r.c.lbf_align(r.model, r.image, r.box, r.scratch.at, r.scratch.size, r.shapes.at));
    return r.results(1)[0];
  }

  find(source, options = {}) {
    const r = this.#runtime;
    r.setOptions(options, ["minSize", "maxSize", "minScore", "anyRotation", "limit"]);
    for (let most = FIRST_ROOM; ; most *= 8) {
      r.prepare(source, most, true);
      const { at, size } = r.scratch;
      const result = r.c.lbf_find(r.model, r.image, r.options, at, size, r.shapes.at, most);
      const needsRoom = result === most || CODES[-result] === "CROWDED";
      if (!needsRoom || most >= MOST_SHAPES) return r.results(result);
    }
  }

  tracker(options = {}) {
    return new Tracker(this.#runtime, options);
  }

  createImage(width, height, format = "rgba") {
    return new SharedImage(this.#runtime.heap, width, height, format);
  }
}

/** What holds a block of the heap until it is closed. */
class Holder {
  #heap;
  #block;

  constructor(heap, size) {
    this.#heap = heap;
    this.#block = heap.take(size, this);
  }

  get block() {
    demand(this.#block, "BAD_ARGUMENT", "this tracker or image has been closed");
    return this.#block;
  }

  close() {
    this.#heap.free(this.#block);
    this.#block = undefined;
  }
}

class SharedImage extends Holder {
  #heap;

  constructor(heap, width, height, format) {
    const sound = [width, height].every((side) => Number.isInteger(side) && side > 0);
    demand(sound, "BAD_IMAGE", "an image's width and height are positive whole numbers");
    super(heap, width * height * formatNamed(format)[1]);
    this.#heap = heap;
    Object.assign(this, { width, height, format }).data.fill(0);
  }

  get data() {
    return this.#heap.bytes.subarray(this.block.at, this.block.at + this.block.size);
  }
}

class Tracker extends Holder {
  #runtime;

  constructor(r, options) {
    r.setOptions(options, ["fps", "smooth", "minSize", "minScore", "thorough"]);
    super(r.heap, r.checked(r.c.lbf_tracker_size(r.model, MOST_TRACKED)));
    this.#runtime = r;
    const { at, size } = this.block;
    r.checked(r.c.lbf_tracker_start(r.model, at, size, r.options, MOST_TRACKED));
  }

  update(source, time) {
    const r = this.#runtime;
    const sound = time === undefined || Number.isFinite(time);
    demand(sound, "BAD_ARGUMENT", `the time ${time} is not a number of seconds`);
    r.prepare(source, MOST_TRACKED, true);
    const buffers = [r.scratch.at, r.scratch.size, r.shapes.at, MOST_TRACKED];
    return r.results(r.c.lbf_track(r.model, this.block.at, r.image, time ?? NaN, ...buffers), true);
  }

  reset() {
    const r = this.#runtime;
    r.checked(r.c.lbf_tracker_reset(r.model, this.block.at));
  }
}
