// Light or dark, and paper.

import { finishPage } from "./list.js";
import { startTheme } from "./theme.js";

export function startAppearance() {
  startTheme();
  addEventListener("beforeprint", () => {
    finishPage();
    // Nobody can open a disclosure on paper, and it must not hide a rule.
    const closed = document.querySelectorAll("#rules details:not([open]), .card details:not([open])");
    for (const details of closed) details.open = true;
    addEventListener("afterprint", () => closed.forEach((details) => details.removeAttribute("open")), { once: true });
  });
}
