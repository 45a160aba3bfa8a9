// Saving what the stage shows as an SVG file that needs no style sheet.

import { html, shape } from "./dom.js";

const MARGIN = 16;
const PAINT = ["fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap"];
const LETTERING = ["font-family", "font-size", "font-weight", "text-anchor"];

function standalone(element) {
  const style = getComputedStyle(element);
  if (style.display === "none") return null;
  const copy = element.cloneNode(!element.children.length);
  const names = { g: [], text: [...PAINT, ...LETTERING] }[element.tagName] ?? PAINT;
  for (const name of style.opacity === "1" ? names : [...names, "opacity"]) {
    copy.setAttribute(name, style.getPropertyValue(name).replaceAll("px", ""));
  }
  copy.append(...[...element.children].map(standalone).filter(Boolean));
  return copy;
}

export function saveStage({ world, camera, frame }, title) {
  const { bounds, seen } = camera;
  const clipped = (start, size) => {
    const from = Math.max(seen[start], bounds[start] - MARGIN);
    const to = Math.min(seen[start] + seen[size], bounds[start] + bounds[size] + MARGIN);
    return to > from && !camera.fitted
      ? [from, to - from]
      : [bounds[start] - MARGIN, bounds[size] + 2 * MARGIN];
  };
  const [[x, width], [y, height]] = [clipped("x", "width"), clipped("y", "height")];
  const drawing = standalone(world);
  drawing.removeAttribute("transform");
  const file = shape(
    "svg",
    { width: `${width}pt`, height: `${height}pt`, viewBox: `${x} ${y} ${width} ${height}` },
    shape("title", {}, title),
    shape("rect", { x, y, width, height, fill: getComputedStyle(frame).backgroundColor }),
    drawing,
  );
  const text = new XMLSerializer().serializeToString(file);
  const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  const download = `${title.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 80)}.svg`;
  html("a", { href, download }).click();
  URL.revokeObjectURL(href);
}
