// The side panel: run statistics, the latency graph, events and targets.
import {createElement, formatCelsius, getElement, resetCanvas, setText} from "./dom.js";

const MAX_LISTED_TARGETS = 12;

export function showStatistics({result, run, image}) {
  setText("source", result.source);
  setText("frame", `${result.frame} (${image.width}×${image.height})`);
  setText("scene", result.scene ? `${result.scene.label} (${result.scene.score.toFixed(2)})` : "–");
  setText("hottest", result.max_c == null ? "not radiometric" : formatCelsius(result.max_c));
  setText("dropped", `${run.dropped} of ${run.frames + run.dropped}`);
  const labels = run.celsius?.map(formatCelsius) ?? ["cold", "", "hot"];
  labels.forEach((text, index) => { getElement("scale-labels").children[index].textContent = text; });
  drawLatencyGraph(run.latency_us.map(value => value / 1000));
  listTargets(result.targets);
}

function drawLatencyGraph(latenciesMs) {
  const canvas = getElement("graph"), context = resetCanvas(canvas), {clientWidth, clientHeight} = canvas;
  const sorted = [...latenciesMs].sort((a, b) => a - b), maximum = Math.max(sorted.at(-1), 0.01);
  const decade = 10 ** Math.floor(Math.log10(maximum));
  const axisLimit = decade * [1, 2, 5, 10].find(step => step * decade >= maximum);
  const getY = ms => clientHeight - 2 - ms / axisLimit * (clientHeight - 22);
  context.fillStyle = "#333d4d";
  context.fillRect(0, getY(axisLimit), clientWidth, 1);
  context.fillStyle = "#9aa7b8";
  context.fillText(`${+axisLimit.toPrecision(2)} ms`, 6, getY(axisLimit) - 5);
  context.strokeStyle = "#5cb8ff";
  context.beginPath();
  latenciesMs.forEach((ms, index) => context.lineTo(index / Math.max(latenciesMs.length - 1, 1) * clientWidth, getY(ms)));
  context.stroke();
  setText("latency", `median ${sorted[sorted.length >> 1].toFixed(2)} ms, max ${maximum.toFixed(2)}`);
}

function listTargets(targets) {
  const body = getElement("targets"), hiddenCount = targets.length - MAX_LISTED_TARGETS;
  body.replaceChildren();
  for (const {track, label, score, box, max_c} of targets.slice(0, MAX_LISTED_TARGETS)) {
    const row = body.insertRow(), size = `${Math.round(box[2])}×${Math.round(box[3])}`;
    for (const text of [track ?? "–", label, score.toFixed(2), size, formatCelsius(max_c)]) row.insertCell().textContent = text;
  }
  if (hiddenCount > 0) Object.assign(body.insertRow().insertCell(), {colSpan: 5, textContent: `and ${hiddenCount} more`});
}

/** List `events`, reusing the items that are already shown so that their snapshots are not fetched again. */
export function listEvents(events) {
  const list = getElement("events"), items = new Map([...list.children].map(item => [item.dataset.key, item]));
  list.replaceChildren(...events.map(event => items.get(`${event.id} ${event.utc}`) ?? createEventItem(event)));
}

function createEventItem({id, utc, event, track, label, rule, direction}) {
  const item = createElement("li"), text = createElement("span", {textContent: [event, rule, direction].filter(Boolean).join(" ")});
  item.dataset.key = `${id} ${utc}`;
  text.append(createElement("small", {textContent: `${new Date(utc * 1000).toLocaleTimeString()} · ${label} #${track}`}));
  item.append(createElement("img", {src: `snapshot?id=${id}&utc=${utc}`, alt: ""}), text);
  return item;
}
