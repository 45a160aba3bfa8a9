// The switches for what is painted on the picture.

import { checkbox, html } from "./dom.js";

const INTERFERENCE = "Memory actions that lead from one aliased group to another.";

function explanation(app, name) {
  return app.panels.flatMap((panel) => {
    const layer = panel.layers.find((each) => each.name === name);
    if (!layer) return [];
    const whose = app.panels.length > 1 ? `${panel.title}: ` : "";
    const remarks = layer.remarks.map(({ text }) => html("li", {}, text));
    return [
      html("p.quiet", {}, whose + layer.note),
      remarks.length > 0 && html("ol.remarks", {}, remarks),
    ];
  });
}

function layerSwitch(app, name, title, notes) {
  const more = html("div.more", { hidden: !app.layers.has(name) }, notes);
  const box = checkbox(app.layers.has(name), (on) => {
    app.layers[on ? "add" : "delete"](name);
    more.hidden = !on;
    app.repaint();
  });
  return [html("label.switch", {}, box, html("span", { class: `swatch ${name}` }), title), more];
}

export function layerSwitches(app) {
  const layers = app.panels.flatMap((panel) => panel.layers);
  const titles = new Map(layers.map(({ name, title }) => [name, title]));
  return html(
    "div",
    {},
    app.run && layerSwitch(app, "traffic", "The agent's traffic and values", []),
    layerSwitch(app, "aliasing", "Aliasing", []),
    [...titles].map(([name, title]) => layerSwitch(app, name, title, explanation(app, name))),
    app.panels.some((panel) => panel.interference.size) &&
      layerSwitch(app, "interference", "Room for self-interference", [
        html("p.quiet", {}, INTERFERENCE),
      ]),
  );
}
