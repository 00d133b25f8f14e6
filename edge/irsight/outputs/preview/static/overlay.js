// Targets, rules and the pointer, drawn over the image. `zoom` is CSS pixels per source pixel.
import {formatCelsius} from "./dom.js";

const COLOURS = {target: "#4dff88", zone: "#5cd6ff", line: "#ffe45c", ignore: "#d0d5dc", pointer: "#ffffff"};
const ARROWS = {left: " ←", right: " →", up: " ↑", down: " ↓"};
const MAX_CAPTIONS = 30, CAPTION_HEIGHT = 20;

function strokeWithOutline(context, path, colour) {
  for (const [style, width] of [["#000", 4], [colour, 2]]) {
    [context.strokeStyle, context.lineWidth] = [style, width];
    context.stroke(path);
  }
}

/** Draw `text` with its top left corner at (x, y), shifted to stay on the canvas. */
function drawCaption(context, text, x, y, colour) {
  const width = context.measureText(text).width + 8, {clientWidth, clientHeight} = context.canvas;
  const left = Math.max(0, Math.min(x, clientWidth - width));
  const top = Math.max(0, Math.min(y, clientHeight - CAPTION_HEIGHT));
  context.fillStyle = "#000b";
  context.fillRect(left, top, width, CAPTION_HEIGHT);
  context.fillStyle = colour;
  context.fillText(text, left + 4, top + 15);
}

export function drawTargets(context, targets, zoom) {
  targets.forEach((target, rank) => {
    const [x, y, width, height] = target.box.map(value => value * zoom), path = new Path2D();
    path.rect(x - 3, y - 3, width + 6, height + 6);
    strokeWithOutline(context, path, COLOURS.target);
    if (rank >= MAX_CAPTIONS) return;
    const caption = target.label + (target.track == null ? "" : ` #${target.track}`) +
      (target.max_c == null ? "" : ` ${formatCelsius(target.max_c)}`);
    const top = y - 5 - CAPTION_HEIGHT;
    drawCaption(context, caption, x - 4, top >= 0 ? top : y + height + 5, COLOURS.target);
  });
}

/** Draw a zone (a polygon), a line, or an ignored region (two opposite corners). A sketch is dashed. */
export function drawShape(context, {kind, name, points, direction}, zoom, isSketch) {
  const scaled = points.map(([x, y]) => [x * zoom, y * zoom]), path = new Path2D();
  const [firstX, firstY] = scaled[0], [lastX, lastY] = scaled.at(-1);
  if (kind === "ignore") {
    path.rect(firstX, firstY, lastX - firstX, lastY - firstY);
  } else {
    for (const [x, y] of scaled) path.lineTo(x, y);
    if (kind === "zone") path.closePath();
  }
  context.fillStyle = kind === "ignore" ? "#0008" : `${COLOURS[kind]}26`;
  context.fill(path);
  context.setLineDash(isSketch ? [7, 5] : []);
  strokeWithOutline(context, path, COLOURS[kind]);
  context.setLineDash([]);
  context.fillStyle = COLOURS[kind];
  if (isSketch) for (const [x, y] of scaled) context.fillRect(x - 4, y - 4, 8, 8);
  const [left, top] = kind === "ignore" ? [Math.min(firstX, lastX), Math.min(firstY, lastY)] : scaled[0];
  drawCaption(context, name + (ARROWS[direction] ?? ""), left + 6, top + 6, COLOURS[kind]);
}

/** Draw a crosshair, with `text` far enough above it to clear a finger. */
export function drawPointer(context, {x, y, text}, zoom) {
  const [centreX, centreY] = [(x + 0.5) * zoom, (y + 0.5) * zoom];
  strokeWithOutline(context, new Path2D(`M${centreX - 8} ${centreY}h16M${centreX} ${centreY - 8}v16`), COLOURS.pointer);
  if (text) drawCaption(context, text, centreX + 10, centreY > 50 ? centreY - 46 : centreY + 26, COLOURS.pointer);
}
