// Makes the calls of exported.python_results, and tries mistakes: FOLDER CLIP WIDTH HEIGHT FRAMES
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [folder, path, ...sizes] = process.argv.slice(2);
const [width, height, count] = sizes.map(Number);
const { load, LbfError } = await import(pathToFileURL(`${folder}/lbf.js`));
const model = await load();
const clip = readFileSync(path);
const bytes = 3 * width * height;
const rgb = (n) => ({ data: clip.subarray(n * bytes, (n + 1) * bytes), width, height });
const BOX = [175, 70, 275, 175];

function converted(n, format, stride, data = new Uint8ClampedArray(stride * height)) {
  rgb(n).data.forEach((value, i) => {
    const [pixel, colour] = [Math.floor(i / 3), format.startsWith("b") ? 2 - (i % 3) : i % 3];
    data[Math.floor(pixel / width) * stride + (pixel % width) * format.length + colour] = value;
  });
  return { data, width, height, format, stride };
}

function shared(n) {
  const image = model.createImage(width, height);
  converted(n, "rgba", 4 * width, image.data);
  return image;
}

function results(frame) {
  const picky = { minSize: 70, maxSize: 300, minScore: 0.5, anyRotation: true };
  const calls = [[model.align(frame(0), BOX)]];
  for (const options of [undefined, { limit: 1 }, picky]) calls.push(model.find(frame(0), options));
  let tracker = model.tracker({ fps: 29.97 });
  const other = model.tracker();
  for (let n = 0; n < count; n++) {
    calls.push(tracker.update(frame(n)));
    other.update(frame(count - 1 - n));
    model.createImage(400 * (n + 1), 1000, "grey").close(); // the memory grows under the trackers
  }
  tracker.close();
  tracker = model.tracker({ smooth: false, thorough: true, minSize: 70, minScore: 0.5 });
  for (let n = 0; n < count; n++) {
    if (n === count >> 1) tracker.reset();
    calls.push(tracker.update(frame(n), n / 10));
  }
  const rowOf = (s) => [
    ...[s.score, s.id, s.mirrored, ...s.box, ...(s.pose ? Object.values(s.pose) : [NaN, NaN, NaN])],
    ...[...s.points, ...(s.irises ?? [NaN, NaN, NaN, NaN]), ...s.errors, ...s.visible],
  ];
  return Float32Array.from(calls.flatMap((shapes) => [shapes.length, ...shapes.flatMap(rowOf)]));
}

function refuses(code, call) {
  assert.throws(call, (error) => error instanceof LbfError && error.code === code, `${call}`);
}

const images = [undefined, "photo.jpg", { width, height }, { ...rgb(0), width: width + 1 }];
for (const change of [{ width: 1.5 }, { height: 0 }, { stride: 3 }, { stride: -(2 ** 32) }]) {
  images.push({ ...rgb(0), ...change });
}
for (const change of [{ format: "rgba" }, { format: "toString" }, { data: new Uint16Array(bytes) }]) {
  images.push({ ...rgb(0), ...change });
}
for (const image of images) refuses("BAD_IMAGE", () => model.find(image));
for (const box of [undefined, [1, 2, 3], [9, 0, 1, 9], [NaN, 0, 9, 9]]) {
  refuses("BAD_BOX", () => model.align(rgb(0), box));
}
for (const options of [{ min_size: 9 }, { limit: 0.5 }, { minScore: 2 }, { minSize: "9" }]) {
  refuses("BAD_ARGUMENT", () => model.find(rgb(0), options));
}
refuses("BAD_ARGUMENT", () => model.tracker().update(rgb(0), NaN));
const closed = model.tracker();
closed.close();
refuses("BAD_ARGUMENT", () => closed.update(rgb(0)));
refuses("TOO_LARGE", () => model.createImage(50000, 50000));

const data = readFileSync(`${folder}/model.bin`);
await load({ model: data, wasm: `${folder}/lbf.wasm` });
await assert.rejects(load({ model: data.subarray(0, -64) }), { code: "BAD_MODEL", message: /cut/ });
await assert.rejects(load({ model: `${folder}/absent` }), { code: "NOT_LOADED", message: /absent/ });
await assert.rejects(load({ wasm: data }), { code: "NOT_LOADED" });

const plain = results(rgb);
assert.deepEqual(results(shared), plain);
assert.deepEqual(results((n) => converted(n, "bgr", 3 * width + 5)), plain);
process.stdout.write(new Uint8Array(plain.buffer));
