// Tracks from the camera, a video or a photo. This is no module, since a browser would not run one
// from file://, and the page could then not say what is wrong.
"use strict";

const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((e) => [e.id, e]));
const COLOURS = ["#5eead4", "#fcd34d", "#f9a8d4", "#93c5fd", "#bef264", "#fdba74"];
const AVERAGED = 60; // frames: a browser's clock is coarser than the time that one takes
const MOST_PIXELS = 4096 * 4096; // of a canvas on iOS
const CAMERA_TROUBLES = {
  NotAllowedError: ["The camera is blocked", "Allow it for this page, beside the address."],
  NotFoundError: ["No camera was found", "Connect one and try again."],
  NotReadableError: ["The camera does not start", "Another program may be using it."],
};

let lbf, model, tracker;
let facing = "user";
let turn = 0; // counts the changes of source, so that a slow one can tell that it is too late
let times = [];
let shown = null; // the last shapes, with their picture's width and height
let pointer = null;
let awaitedFrame;

function notify(headline, advice, isTrouble = true) {
  ui.headline.textContent = headline;
  ui.advice.textContent = advice;
  ui.notice.classList.toggle("trouble", isTrouble);
  ui.notice.hidden = false;
}

function invite() {
  notify("Ready", "Start the camera, or choose a photo or a video. You can also drop one here.", false);
}

function fail(headline, advice) {
  stop();
  notify(headline, advice);
}

/** Lets go of the current source. */
function stop() {
  ui.video.srcObject?.getTracks().forEach((track) => track.stop());
  ui.video.cancelVideoFrameCallback?.(awaitedFrame);
  for (const element of [ui.video, ui.photo]) {
    URL.revokeObjectURL(element.src);
    element.removeAttribute("src");
    element.hidden = true;
  }
  ui.video.srcObject = null;
  ui.camera.textContent = "Start camera";
  ui.flip.hidden = true;
  ui.stage.classList.remove("mirrored");
  for (const figure of document.querySelectorAll("dd")) figure.textContent = "–";
  [times, shown] = [[], null];
  draw();
  return ++turn;
}

async function startCamera() {
  const mine = stop();
  if (!navigator.mediaDevices) {
    return fail("The camera needs HTTPS", "Browsers offer it only there, and on localhost.");
  }
  notify("Waiting for the camera…", "Your browser may ask for permission.", false);
  try {
    const video = { facingMode: facing, width: { ideal: 1280 }, height: { ideal: 720 } };
    const stream = await navigator.mediaDevices.getUserMedia({ video });
    const [track] = stream.getVideoTracks();
    if (mine !== turn) return track.stop();
    track.onended = () => fail("The camera has stopped", "It was unplugged, or is now blocked.");
    ui.video.srcObject = stream;
    ui.stage.classList.toggle("mirrored", track.getSettings().facingMode !== "environment");
    ui.camera.textContent = "Stop camera";
    await play(false);
    const devices = await navigator.mediaDevices.enumerateDevices();
    const cameras = devices.filter(({ kind }) => kind === "videoinput").length;
    ui.flip.hidden = mine !== turn || cameras < 2 || !track.getSettings().facingMode;
  } catch (error) {
    const [headline, advice] = CAMERA_TROUBLES[error.name] ?? ["The camera failed", error.message];
    if (mine === turn) fail(headline, `${advice} Or choose a photo or a video.`);
  }
}

async function openFile(file) {
  const mine = stop();
  notify(`Opening ${file.name}…`, "", false);
  try {
    if (file.type.startsWith("image/")) {
      ui.photo.src = URL.createObjectURL(file);
      await ui.photo.decode();
      [ui.photo.hidden, ui.notice.hidden] = [false, true];
      measure(withinLimits(ui.photo), (pixels) => model.find(pixels));
    } else {
      ui.video.src = URL.createObjectURL(file);
      await play(true);
    }
  } catch (error) {
    const unknown = "This browser cannot show it. JPEG, PNG, MP4 and WebM usually work.";
    const advice = error instanceof lbf.LbfError ? error.message : unknown;
    if (mine === turn) fail(`${file.name} cannot be opened`, advice);
  }
}

function withinLimits(photo) {
  const { naturalWidth: width, naturalHeight: height } = photo;
  const scale = Math.sqrt(MOST_PIXELS / (width * height));
  if (scale >= 1) return photo;
  const canvas = new OffscreenCanvas(width * scale, height * scale);
  canvas.getContext("2d").drawImage(photo, 0, 0, canvas.width, canvas.height);
  return canvas;
}

async function play(controls) {
  Object.assign(ui.video, { controls, hidden: false });
  tracker?.close();
  tracker = model.tracker();
  awaitFrame();
  await ui.video.play();
  if (controls && !ui.video.videoWidth) throw new Error("the file has no pictures");
  ui.notice.hidden = true;
}

function awaitFrame() {
  awaitedFrame = ui.video.requestVideoFrameCallback((_, { mediaTime }) => {
    try {
      measure(ui.video, (pixels) => tracker.update(pixels, mediaTime), mediaTime);
      awaitFrame();
    } catch (error) {
      fail("Tracking has stopped", error.message);
    }
  });
}

/** Shows what `fit` finds in the picture. Other scripts can listen for the event "shapes". */
function measure(picture, fit, time) {
  const start = performance.now();
  const pixels = lbf.pixelsOf(picture);
  const read = performance.now();
  const shapes = fit(pixels);
  times = [...times.slice(1 - AVERAGED), [read - start, performance.now() - read]];
  [ui.reading, ui.fitting].forEach((figure, i) => {
    const mean = times.reduce((sum, each) => sum + each[i], 0) / times.length;
    figure.textContent = `${mean.toFixed(mean < 10 ? 2 : 0)} ms`;
  });
  ui.sides.textContent = `${pixels.width} × ${pixels.height}`;
  ui.count.textContent = shapes.length;
  shown = { shapes, width: pixels.width, height: pixels.height };
  draw();
  document.dispatchEvent(new CustomEvent("shapes", { detail: { pixels, time, shapes } }));
}

function draw() {
  const { clientWidth: width, clientHeight: height } = ui.overlay;
  // Setting the size also clears the canvas.
  ui.overlay.width = width * devicePixelRatio;
  ui.overlay.height = height * devicePixelRatio;
  if (!shown) return;
  const pen = ui.overlay.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const zoom = Math.min(width / shown.width, height / shown.height); // as object-fit: contain
  const hand = ui.stage.classList.contains("mirrored") ? -1 : 1;
  const onScreen = (points) =>
    Array.from({ length: points.length / 2 }, (_, i) => [
      width / 2 + hand * zoom * (points[2 * i] + 0.5 - shown.width / 2),
      height / 2 + zoom * (points[2 * i + 1] + 0.5 - shown.height / 2),
    ]);
  shown.shapes.forEach((shape, n) => {
    const [left, top, right, bottom] = shape.box;
    const size = zoom * Math.max(right - left, bottom - top);
    pen.lineWidth = Math.min(Math.max(size / 160, 0.8), 2.2);
    pen.strokeStyle = pen.fillStyle = COLOURS[(shape.id ?? n) % COLOURS.length];
    drawShape(pen, onScreen(shape.points), shape.visible, onScreen(shape.irises ?? []));
  });
  if (pointer) nameNearest(pen, shown.shapes.flatMap((shape) => onScreen(shape.points)));
}

/** What is hidden is faint. */
function drawShape(pen, points, visible, irises) {
  const opacity = (...landmarks) => (landmarks.every((i) => visible[i] >= 0.5) ? 0.95 : 0.35);
  const dot = ([x, y], radius) => {
    pen.beginPath();
    pen.arc(x, y, radius * pen.lineWidth, 0, 2 * Math.PI);
    pen.fill();
  };
  for (const outline of model.outlines) {
    for (let i = 1; i < outline.length; i++) {
      pen.globalAlpha = 0.8 * opacity(outline[i - 1], outline[i]);
      pen.beginPath();
      pen.moveTo(...points[outline[i - 1]]);
      pen.lineTo(...points[outline[i]]);
      pen.stroke();
    }
  }
  points.forEach((point, i) => {
    pen.globalAlpha = opacity(i);
    dot(point, model.outlines.length ? 1.2 : 2);
  });
  Object.assign(pen, { globalAlpha: 1, fillStyle: "#fff" });
  for (const iris of irises) dot(iris, 1.6);
}

function nameNearest(pen, points) {
  const distances = points.map(([x, y]) => Math.hypot(x - pointer.x, y - pointer.y));
  const nearest = distances.reduce((best, each, i) => (each < distances[best] ? i : best), 0);
  if (!(distances[nearest] < 16)) return;
  const [name, [x, y]] = [model.names[nearest % model.names.length], points[nearest]];
  Object.assign(pen, { font: "600 14px system-ui", textAlign: "center", lineJoin: "round" });
  Object.assign(pen, { lineWidth: 4, strokeStyle: "#000", fillStyle: "#fff" });
  pen.strokeText(name, x, y - 10);
  pen.fillText(name, x, y - 10);
}

function listen() {
  ui.camera.onclick = () => (ui.video.srcObject ? (stop(), invite()) : startCamera());
  ui.flip.onclick = () => {
    facing = facing === "user" ? "environment" : "user";
    startCamera();
  };
  ui.choose.onclick = () => ui.file.click();
  ui.file.onchange = () => {
    if (ui.file.files[0]) openFile(ui.file.files[0]);
    ui.file.value = ""; // so that the same file can be chosen again
  };
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    event.preventDefault();
    if (event.dataTransfer.files[0]) openFile(event.dataTransfer.files[0]);
  };
  ui.video.onseeking = () => tracker.reset();
  ui.stage.onpointermove = ui.stage.onpointerdown = ui.stage.onpointerleave = (event) => {
    pointer = event.type === "pointerleave" ? null : { x: event.offsetX, y: event.offsetY };
    if (pointer && event.target === ui.video && ui.stage.classList.contains("mirrored")) {
      pointer.x = ui.video.clientWidth - pointer.x;
    }
    draw();
  };
  new ResizeObserver(draw).observe(ui.stage);
}

function forbidConnections() {
  const policy = { httpEquiv: "Content-Security-Policy", content: "connect-src 'none'" };
  document.head.append(Object.assign(document.createElement("meta"), policy));
}

async function main() {
  if (location.protocol === "file:") {
    const command = "python -m http.server --bind 127.0.0.1";
    const advice = `In its folder, run “${command}”. Then open http://localhost:8000.`;
    return notify("This page needs a web server", advice);
  }
  try {
    lbf = await import("./lbf.js");
    model = await lbf.load();
  } catch (error) {
    return notify("The model could not be loaded", error.message);
  }
  forbidConnections();
  ui.terms.textContent = model.terms;
  ui.about.hidden = !model.terms;
  ui.camera.disabled = ui.choose.disabled = false;
  listen();
  invite();
}

main();
