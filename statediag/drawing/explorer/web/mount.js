// Putting an explorer on a page. Each lives in a shadow root, so that many can share a notebook.

import { html } from "./dom.js";
import { Explorer } from "./explorer.js";

function unpacked(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

export async function mount(host, packed, sheet) {
  const explorer = new Explorer(host, await unpacked(packed));
  host.attachShadow({ mode: "open" }).append(html("style", {}, sheet), explorer.element);
  return explorer;
}

// What anywidget calls.
export default {
  async render({ model, el }) {
    const host = el.appendChild(html("div", { "data-lm-suppress-shortcuts": "true" }));
    const explorer = await mount(host, model.get("packed"), model.get("sheet"));
    return () => explorer.close();
  },
};
