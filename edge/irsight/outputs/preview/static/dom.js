// Class names, rule names and source names are only ever inserted as text.

export const getElement = id => document.getElementById(id);
export const setText = (id, text) => { getElement(id).textContent = text; };
export const createElement = (name, properties = {}) => Object.assign(document.createElement(name), properties);
export const formatCelsius = value => value == null ? "–" : `${value.toFixed(1)} °C`;

/** Clear `canvas` and return a context whose unit is one CSS pixel, so that text has the same size on any screen. */
export function resetCanvas(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "14px system-ui, sans-serif";
  return context;
}
