// Light or dark, and paper.

import { byId } from "./dom.js";
import { finishPage } from "./list.js";

export function startAppearance() {
  const root = document.documentElement;
  byId("theme").hidden = false;
  byId("theme").addEventListener("click", () => {
    const dark = root.dataset.theme
      ? root.dataset.theme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
  });

  addEventListener("beforeprint", () => {
    finishPage();
    // Nobody can open a disclosure on paper, and it must not hide a rule.
    const closed = document.querySelectorAll("#rules details:not([open]), .card details:not([open])");
    for (const details of closed) details.open = true;
    addEventListener("afterprint", () => closed.forEach((details) => details.removeAttribute("open")), { once: true });
  });
}
