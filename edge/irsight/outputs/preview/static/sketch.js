// Zones, lines and ignored regions that the viewer sketches. They only produce TOML; nothing is sent to the server.

const MIN_POINT_COUNTS = {zone: 3, line: 2, ignore: 2};

export class Sketch {
  shapes = [];
  /** The shape that receives the next point, or null. */
  #openShape = null;

  /** Add `point` ([x, y] in source pixels). A zone ends with a point within `tolerance` of its first or last one. */
  addPoint(kind, point, tolerance, usedNames) {
    if (!this.#openShape) {
      const names = [...usedNames, ...this.shapes.map(shape => shape.name)];
      let number = 1;
      while (names.includes(`${kind}-${number}`)) number++;
      this.#openShape = {kind, name: kind === "ignore" ? "ignored" : `${kind}-${number}`, points: []};
      this.shapes.push(this.#openShape);
    }
    const {points} = this.#openShape, isNear = other => Math.hypot(other[0] - point[0], other[1] - point[1]) <= tolerance;
    if (kind === "zone" && points.length >= 3 && (isNear(points[0]) || isNear(points.at(-1)))) this.closeShape();
    else if (!points.length || !isNear(points.at(-1))) points.push(point);
    if (kind !== "zone" && points.length === 2) this.closeShape();
  }

  get hasOpenShape() { return this.#openShape !== null; }

  /** Return the shapes, with the open one extended to `point` if that is given. */
  getShapes(point) {
    return this.shapes.map(shape => shape === this.#openShape && point ? {...shape, points: [...shape.points, point]} : shape);
  }

  closeShape() {
    this.shapes = this.shapes.filter(isValid);
    this.#openShape = null;
  }

  /** Remove the open shape's last point, or else the last shape. */
  undo() {
    this.#openShape?.points.pop();
    if (this.#openShape?.points.length) return;
    this.shapes.pop();
    this.#openShape = null;
  }

  clear() { [this.shapes, this.#openShape] = [[], null]; }

  /** `configuredShapes` supplies the regions that are already ignored, because the key may appear only once. */
  formatToml(configuredShapes) {
    const shapes = this.shapes.filter(isValid), isIgnored = shape => shape.kind === "ignore";
    const formatArray = value => JSON.stringify(value).replaceAll(",", ", ");
    const blocks = shapes.filter(shape => !isIgnored(shape))
      .map(({kind, name, points}) => `[[${kind}]]\nname = "${name}"\npoints = ${formatArray(points)}`);
    if (shapes.some(isIgnored)) {
      const regions = [...configuredShapes, ...shapes].filter(isIgnored)
        .map(({points: [[x1, y1], [x2, y2]]}) => [Math.min(x1, x2), Math.min(y1, y2), Math.abs(x2 - x1), Math.abs(y2 - y1)]);
      blocks.unshift(`# This key goes above the first [[table]].\nignore = ${formatArray(regions)}`);
    }
    return blocks.map(block => `${block}\n`).join("\n");
  }
}

/** Whether the shape has enough points and, unless it is a line, a non-zero area. */
function isValid({kind, points}) {
  if (points.length < MIN_POINT_COUNTS[kind]) return false;
  const [[x1, y1], [x2, y2]] = points;
  if (kind === "zone") return points.some(([x, y]) => (x2 - x1) * (y - y1) !== (y2 - y1) * (x - x1));
  return kind === "line" || (x1 !== x2 && y1 !== y2);
}
