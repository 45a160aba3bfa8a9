// Light or dark: the reader's choice, else the notebook's, else the system's.

import { iconButton } from "./dom.js";

const HALF_MOON = "M13.5 9.5A6 6 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z";

function notebookScheme() {
  const { jpThemeLight, vscodeThemeKind } = document.body.dataset;
  if (jpThemeLight) return jpThemeLight === "true" ? "light" : "dark";
  if (vscodeThemeKind) return vscodeThemeKind.includes("light") ? "light" : "dark";
  return "light dark";
}

export class Theme {
  constructor(host) {
    const follow = () => {
      host.style.colorScheme = this.chosen ?? notebookScheme();
    };
    this.element = iconButton("Light or dark", HALF_MOON, () => {
      const scheme = host.style.colorScheme;
      const system = matchMedia("(prefers-color-scheme: dark)").matches;
      this.chosen = scheme === "dark" || (scheme !== "light" && system) ? "light" : "dark";
      follow();
    });
    this.observer = new MutationObserver(follow);
    this.observer.observe(document.body, { attributes: true });
    follow();
  }
}
