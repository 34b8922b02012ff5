// Reviewing from the keyboard.

import { form } from "./controls.js";
import { byId } from "./dom.js";
import { currentCard, goTo, list } from "./list.js";

const KEYS = new Map([
  ["j", () => goTo(list.current + 1)],
  ["k", () => goTo(list.current - 1)],
  ["x", () => currentCard()?.querySelector("input").click()],
  ["/", () => form.elements.q.focus()],
]);

function actionFor({ key, target }) {
  if (target !== form.elements.q) return target.matches("select") ? undefined : KEYS.get(key);
  return key === "Enter" ? () => goTo(0) : undefined;
}

export function startKeys() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || byId("waiver-dialog").open) return;
    const action = actionFor(event);
    if (action) {
      event.preventDefault();
      action();
    }
  });
}
