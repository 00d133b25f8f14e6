// Connects the stream, the controls and the pointer to the drawing code.
import {createElement, formatCelsius, getElement, resetCanvas, setText} from "./dom.js";
import {drawPointer, drawShape, drawTargets} from "./overlay.js";
import {PALETTES, applyPalette, createLookupTable} from "./palettes.js";
import {listEvents, showStatistics} from "./panels.js";
import {Sketch} from "./sketch.js";
import {subscribe} from "./stream.js";

const STALE_TIMEOUT_MS = 2000, REQUEST_TIMEOUT_MS = 5000, POLL_INTERVAL_MS = 150, SNAP_DISTANCE_PX = 12;
const INSTRUCTIONS = {
  inspect: "Paste this into the configuration file, and restart irsight.",
  zone: "Click or tap each corner, then the first corner again. A target is inside when its bottom centre is.",
  line: "Drag from one end of the line to the other.",
  ignore: "Drag across the region to ignore.",
};
const canvas = getElement("picture"), colouredImage = createElement("canvas"), sketch = new Sketch();
let frame, lookupTable, staleTimer, pointer, listedEventId;
let rules = [], tool = "inspect", isDecoding = false, isConnected = false;

const getZoom = () => canvas.clientWidth / frame.image.width;
const fetchJson = async (path, signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS)) => (await fetch(path, {signal})).json();

function draw() {
  if (!frame) return;
  const context = resetCanvas(canvas), zoom = getZoom();
  context.drawImage(colouredImage, 0, 0, canvas.clientWidth, canvas.clientHeight);
  for (const shape of rules) drawShape(context, shape, zoom, false);
  for (const shape of sketch.getShapes(pointer?.vertex)) drawShape(context, shape, zoom, true);
  if (getElement("boxes").checked) drawTargets(context, frame.result.targets, zoom);
  if (pointer && tool === "inspect") drawPointer(context, pointer, zoom);
}

function setState(text, {isFresh = false, notice = null} = {}) {
  clearTimeout(staleTimer);
  setText("state", text);
  Object.assign(getElement("notice"), {textContent: notice, hidden: !notice});
  getElement("state").classList.toggle("live", text === "live");
  document.body.classList.toggle("stale", !isFresh);
  if (isFresh) staleTimer = setTimeout(setState, STALE_TIMEOUT_MS, "no frames");
}

async function showFrame({result, run, picture}) {
  if (isDecoding) return;
  isDecoding = true;
  const image = createElement("img", {src: `data:image/jpeg;base64,${picture}`});
  await image.decode().finally(() => { isDecoding = false; });
  result.targets.sort((a, b) => b.score - a.score);
  frame = {result, run, image};
  document.body.style.setProperty("--aspect", image.width / image.height);
  applyPalette(image, lookupTable, colouredImage);
  draw();
  showStatistics(frame);
  if (isConnected) setState(result.shutter ? "calibrating" : result.degraded ? "degraded" : "live", {isFresh: true});
}

/** Fetch the value under the pointer, and the event list if it has changed. */
async function pollDetails() {
  if (pointer) {
    const {x, y} = pointer, {value, celsius} = await fetchJson(`pixel?x=${x}&y=${y}`);
    const text = value == null ? "no value" : celsius == null ? `count ${+value.toFixed(2)}` : formatCelsius(celsius);
    setText("pointer", `${text} at x ${x}, y ${y}`);
    if (pointer) pointer.text = text;
    draw();
  }
  const eventId = frame?.run.last_event_id ?? null;
  if (eventId !== listedEventId) {
    listEvents(await fetchJson("events"));
    listedEventId = eventId;
  }
}

function applySettings() {
  const palette = getElement("palette").value;
  lookupTable = createLookupTable(palette);
  getElement("scale").getContext("2d").putImageData(lookupTable, 0, 0);
  if (frame) applyPalette(frame.image, lookupTable, colouredImage);
  draw();
  // Storage throws where the browser blocks site data.
  try { Object.assign(localStorage, {palette, boxes: getElement("boxes").checked}); } catch {}
}

function showSketch() {
  getElement("toml").value = sketch.formatToml(rules);
  getElement("sketch").hidden = tool === "inspect" && !sketch.shapes.length;
  setText("instruction", INSTRUCTIONS[tool]);
  setText("copy", "Copy TOML");
  draw();
}

/** Set `pointer` to the pixel under the event, and to the nearest pixel corner as a shape's vertex. */
function movePointer(event) {
  if (!frame) return;
  const {left, top} = canvas.getBoundingClientRect(), {width, height} = frame.image;
  const [x, y] = [(event.clientX - left) / getZoom(), (event.clientY - top) / getZoom()];
  const clamp = (value, limit) => Math.max(0, Math.min(value, limit));
  pointer = {
    x: clamp(Math.floor(x), width - 1),
    y: clamp(Math.floor(y), height - 1),
    vertex: [clamp(Math.round(x), width), clamp(Math.round(y), height)],
    text: pointer?.text,
  };
  draw();
}

function addVertex() {
  sketch.addPoint(tool, pointer.vertex, SNAP_DISTANCE_PX / getZoom(), rules.map(rule => rule.name));
  showSketch();
}

canvas.onpointermove = movePointer;
canvas.onpointerdown = event => {
  movePointer(event);
  if (!frame || tool === "inspect") return;
  canvas.setPointerCapture(event.pointerId);
  if (!sketch.hasOpenShape) addVertex();
};
canvas.onpointerup = event => {
  movePointer(event);
  if (sketch.hasOpenShape) addVertex();
};
// A touch keeps its pixel after the finger lifts.
canvas.onpointerleave = event => {
  if (event.pointerType !== "mouse") return;
  pointer = null;
  draw();
};
for (const button of getElement("tools").children) button.onclick = () => {
  tool = button.dataset.tool;
  for (const other of getElement("tools").children) other.setAttribute("aria-pressed", other === button);
  document.body.classList.toggle("sketching", tool !== "inspect");
  sketch.closeShape();
  showSketch();
};
getElement("undo").onclick = () => { sketch.undo(); showSketch(); };
getElement("clear").onclick = () => { sketch.clear(); showSketch(); };
getElement("copy").onclick = () => {
  getElement("toml").select();
  // navigator.clipboard is unavailable over plain HTTP, except on localhost.
  if (document.execCommand("copy")) setText("copy", "Copied");
};

getElement("palette").append(...Object.keys(PALETTES).map(name => new Option(name)));
try {
  if (localStorage.palette in PALETTES) getElement("palette").value = localStorage.palette;
  getElement("boxes").checked = localStorage.boxes !== "false";
} catch {}
getElement("palette").onchange = getElement("boxes").onchange = applySettings;
applySettings();
new ResizeObserver(draw).observe(canvas);

subscribe({
  async onOpen(signal) {
    rules = await fetchJson("rules", signal);
    [isConnected, listedEventId] = [true, undefined];
    setState("no frames");
  },
  onMessage: showFrame,
  onClose(reason) {
    isConnected = false;
    setState(reason ? "waiting" : "reconnecting", {notice: reason});
  },
});
for (;;) {
  if (isConnected) await pollDetails().catch(() => {});
  await new Promise(resolve => setTimeout(resolve, POLL_INTERVAL_MS));
}
