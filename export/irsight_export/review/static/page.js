// Shows one group of detections at a time, and saves each mark on the server. Names are only inserted as text.

const BACKGROUND = "background", ADVISED_CHIP_COUNT = 25;
const getElement = id => document.getElementById(id);
const createElement = (name, properties = {}) => Object.assign(document.createElement(name), properties);

const groups = await (await fetch("groups")).json();
let saved = await (await fetch("marks")).json();
let currentIndex = Math.max(0, groups.findIndex(group => !saved.marks[group.id]));
const undoStack = [];

// Actions run strictly in order, so keys that are pressed faster than the server responds are not lost.
let actionQueue = Promise.resolve();
function enqueue(action) {
  actionQueue = actionQueue.then(action).then(() => "", error => `Not saved: ${error.message}`).then(message => {
    Object.assign(getElement("error"), {textContent: message, hidden: !message});
    render();
  });
}

async function saveMark(index, mark) {
  const request = {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify({id: groups[index].id, mark})};
  const response = await fetch("marks", request).catch(() => { throw new Error("irsight review is no longer running"); });
  if (!response.ok) throw new Error(await response.text());
  saved = await response.json();
}

/** Mark the current group as `className`, or as the model's own label if that is omitted. */
function markCurrent(className) {
  enqueue(async () => {
    const index = currentIndex, previousMark = saved.marks[groups[index].id] ?? null;
    await saveMark(index, className ?? groups[index].label);
    undoStack.push({index, previousMark});
    const nextIndex = groups.findIndex((group, other) => other > index && !saved.marks[group.id]);
    if (nextIndex >= 0) currentIndex = nextIndex;
  });
}

async function undoMark() {
  if (!undoStack.length) return;
  const {index, previousMark} = undoStack.at(-1);
  await saveMark(index, previousMark);
  currentIndex = undoStack.pop().index;
}

const moveBy = offset => enqueue(() => { currentIndex = (currentIndex + offset + groups.length) % groups.length; });

/** Fill `container`, which holds an img and a div, with the group's context image and its box. */
function showContext(container, {id, extent: [width, height]}) {
  const [image, box] = container.children, path = `context?id=${id}`;
  if (image.getAttribute("src") !== path) image.src = path;
  Object.assign(box.style, {width: `${100 * width}%`, height: `${100 * height}%`});
}

const cards = groups.map((group, index) => {
  const card = createElement("button"), context = createElement("div", {className: "context"});
  context.append(createElement("img", {loading: "lazy", alt: ""}), createElement("div"));
  showContext(context, group);
  card.append(context, createElement("span"));
  card.onclick = () => {
    enqueue(() => { currentIndex = index; });
    scrollTo(0, 0);
  };
  return card;
});

function renderCard(group, index) {
  const card = cards[index], mark = saved.marks[group.id];
  const [style, text] = !mark ? ["", `${group.label}? ${group.score.toFixed(2)}`]
    : mark === BACKGROUND ? ["wrong", "✗ wrong"] : mark === group.label ? ["right", `✓ ${mark}`] : ["other", `→ ${mark}`];
  if (card.lastChild.textContent !== text) [card.className, card.lastChild.textContent] = [style, text];
  card.setAttribute("aria-current", index === currentIndex);
}

function createClassButton(name, index) {
  const button = createElement("button", {textContent: name, onclick: () => markCurrent(name)});
  if (index < 9) {
    button.dataset.keys = index + 1;
    button.prepend(createElement("kbd", {textContent: index + 1}), " ");
  }
  return button;
}

function render() {
  const group = groups[currentIndex], mark = saved.marks[group.id], markedCount = Object.keys(saved.marks).length;
  showContext(getElement("context"), group);
  getElement("chips").replaceChildren(...Array.from({length: group.chips}, (_, index) =>
    createElement("img", {src: `chip?id=${group.id}&index=${index}`, alt: "A chip that the mark saves"})));
  getElement("question").textContent = `${group.label}? ${group.score.toFixed(2)}` +
    (mark ? ` · marked ${mark === BACKGROUND ? "wrong" : mark}` : "");
  getElement("details").textContent = `${group.count > 1 ? `${group.count} similar · ` : ""}${group.description}`;
  getElement("directory").textContent = saved.directory;
  getElement("progress").textContent = `${markedCount} of ${groups.length} marked`;
  getElement("undo").disabled = !undoStack.length;
  if (getElement("classes").children.length !== saved.classes.length)
    getElement("classes").replaceChildren(...saved.classes.map(createClassButton));

  const counts = Object.entries(saved.counts).filter(([, count]) => count);
  const isEnough = markedCount === groups.length || counts.filter(([, count]) => count >= ADVISED_CHIP_COUNT).length >= 2;
  getElement("counts").textContent = `Saved chips: ${counts.map(([name, count]) => `${name} ${count}`).join(", ") || "none"}. ` +
    (isEnough ? "Press Ctrl-C in the terminal to get the training command." : `Aim for ${ADVISED_CHIP_COUNT} right and ${ADVISED_CHIP_COUNT} wrong.`);
  groups.forEach(renderCard);
  // In the one-column layout the list is below the controls, and scrolling to a card would hide them.
  if (getComputedStyle(getElement("groups")).overflowY === "auto") cards[currentIndex].scrollIntoView({block: "nearest"});
}

getElement("right").onclick = () => markCurrent();
getElement("wrong").onclick = () => markCurrent(BACKGROUND);
getElement("undo").onclick = () => enqueue(undoMark);
getElement("skip").onclick = () => moveBy(1);
getElement("new-class").onsubmit = event => {
  event.preventDefault();
  markCurrent(getElement("class-name").value);
  event.target.reset();
  document.activeElement.blur();
};
addEventListener("keydown", event => {
  const key = event.key.toLowerCase();
  if (key === "escape") document.activeElement.blur();
  if (event.target.matches("input") || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  const button = [...document.querySelectorAll("[data-keys]")].find(each => each.dataset.keys.split(" ").includes(key));
  // A key that is held down must not mark a run of detections unseen.
  if (button) { if (!event.repeat || button.id === "skip") button.onclick(); }
  else if (key === "arrowleft") moveBy(-1);
  else if (key === "c") getElement("class-name").focus();
  else return;
  event.preventDefault();
});
getElement("groups").append(...cards);
render();
