// The ids of the examples that the reviewer marked. They outlast a reload, where the browser allows it.

import { data } from "./data.js";

const STORAGE_KEY = `regress marks ${data.run}`;

function storedMarks() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? [];
  } catch {
    return []; // A sandboxed frame, as CI systems show reports in, has no storage.
  }
}

export const marked = new Set(storedMarks());

export function saveMarks() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...marked]));
  } catch {
    // The marks still hold until the page is closed.
  }
}
