// Times the module for exports.py, as exports.c times the C library.
import { load } from "./web/lbf.js";

const [PASSES, SEARCHED] = [5, 5];

export async function timer(width, height, count) {
  const model = await load();
  const pixels = await document.querySelector("input").files[0].arrayBuffer();
  const boxes = new Float32Array(await (await fetch("boxes")).arrayBuffer());
  const size = 4 * width * height;
  const copied = Array.from({ length: count }, (_, n) => {
    return new ImageData(new Uint8ClampedArray(pixels, n * size, size), width);
  });
  const inPlace = copied.map(({ data }) => {
    const image = model.createImage(width, height);
    image.data.set(data);
    return image;
  });
  const tracker = model.tracker();

  const calls = [
    (frame, n) => model.align(frame, boxes.subarray(4 * n, 4 * n + 4)),
    (frame) => model.find(frame),
    (frame, n) => tracker.update(frame, n / 25),
  ];

  return (copying) => {
    const rows = [];
    calls.forEach((call, number) => {
      for (let pass = 0; pass < PASSES; pass++) {
        tracker.reset();
        for (let n = 0; n < (number === 1 ? SEARCHED : count); n++) {
          const start = performance.now();
          call((copying ? copied : inPlace)[n], n);
          rows.push(`${number} ${n} ${1000 * (performance.now() - start)}`);
        }
      }
    });
    return rows.join("\n");
  };
}
