// A small line chart over the times of a run, which are drawn evenly spaced.

import { html, shape } from "./dom.js";
import { figure, highest } from "./numbers.js";

/** `lines` are lists of values with null for a gap; `dots` gives a class for each time. */
export function chart(label, lines, { now, target, dots }) {
  const known = [...lines.flat(), target].filter((value) => value != null);
  const [low, high] = known.length ? [-highest(known.map((x) => -x)), highest(known)] : [0, 0];
  const across = (time) => `${(100 * time) / (lines[0].length - 1)}%`;
  const depth = dots && lines[0].includes(null) ? 72 : 100; // gaps get a row of their own
  const down = (value) => `${high > low ? (depth * (high - value)) / (high - low) : 0}%`;
  const line = (name, x1, y1, x2, y2) => shape("line", { class: name, x1, y1, x2, y2 });
  const drawing = shape(
    "svg",
    { role: "img", "aria-label": label },
    target != null && line("target", 0, down(target), "100%", down(target)),
    [...new Set([high, low])].map((y) => shape("text", { x: -8, y: down(y), dy: 4 }, figure(y, 3))),
    line("now", across(now), 0, across(now), "100%"),
    lines.map((values, index) =>
      values.map((value, time) => {
        const before = values[time - 1];
        if (value == null || before == null) return null;
        const name = `series series-${index}`;
        return line(name, across(time - 1), down(before), across(time), down(value));
      }),
    ),
    dots?.map((name, time) => {
      const cy = lines[0][time] == null ? "100%" : down(lines[0][time]);
      return shape("circle", { class: name, cx: across(time), cy, r: 3 });
    }),
  );
  return html("div.chart", {}, drawing);
}
