// A row of tabs over one pane at a time.

import { button, fill, html } from "./dom.js";

export class Tabs {
  constructor(panes, changed) {
    Object.assign(this, { panes, changed, names: Object.keys(panes) });
    this.buttons = this.names.map((name) => button(name, () => this.open(name), { role: "tab" }));
    const keydown = (event) => {
      const move = { ArrowRight: 1, ArrowLeft: this.names.length - 1 }[event.key];
      if (!move) return;
      const place = (this.names.indexOf(this.current) + move) % this.names.length;
      this.buttons[place].focus();
      this.open(this.names[place]);
    };
    this.row = html("div.tabs", { role: "tablist", keydown }, this.buttons);
    this.pane = html("div.pane", { role: "tabpanel" });
  }

  open(name) {
    this.current = name;
    for (const tab of this.buttons) {
      tab.setAttribute("aria-selected", tab.textContent === name);
      tab.tabIndex = tab.textContent === name ? 0 : -1;
    }
    fill(this.pane, this.panes[name]).setAttribute("aria-label", name);
    this.changed();
  }
}
