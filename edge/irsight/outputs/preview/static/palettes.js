// Each palette is a list of evenly spaced RGB stops, from cold to hot.
export const PALETTES = {
  "iron": [[0, 0, 8], [50, 10, 110], [150, 25, 140], [225, 80, 45], [252, 165, 10], [255, 235, 110], [255, 255, 255]],
  "white hot": [[0, 0, 0], [255, 255, 255]],
  "black hot": [[255, 255, 255], [0, 0, 0]],
  "rainbow": [[20, 10, 90], [20, 110, 240], [20, 210, 170], [170, 235, 40], [255, 160, 20], [215, 20, 20], [255, 240, 240]],
};

/** Return the palette as a 256x1 ImageData. */
export function createLookupTable(name) {
  const stops = PALETTES[name], table = new ImageData(256, 1);
  for (let level = 0; level < 256; level++) {
    const position = level / 255 * (stops.length - 1), index = Math.min(Math.floor(position), stops.length - 2);
    const colour = stops[index].map((value, channel) => value + (stops[index + 1][channel] - value) * (position - index));
    table.data.set([...colour, 255], level * 4);
  }
  return table;
}

/** Draw the greyscale `image` on `canvas` at its own resolution, mapped through `table`. */
export function applyPalette(image, table, canvas) {
  [canvas.width, canvas.height] = [image.width, image.height];
  const context = canvas.getContext("2d", {willReadFrequently: true});
  context.drawImage(image, 0, 0);
  const pixels = context.getImageData(0, 0, image.width, image.height);
  const words = new Uint32Array(pixels.data.buffer), colours = new Uint32Array(table.data.buffer);
  for (let index = 0; index < words.length; index++) words[index] = colours[pixels.data[4 * index]];
  context.putImageData(pixels, 0, 0);
}
