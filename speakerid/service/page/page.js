// Starts the cards, and handles what concerns the whole window.
import { say } from "./dom.js";
import { hasUnsavedTakes } from "./enrol.js";
import { attemptBegan } from "./events.js";
import { connectFromAddress } from "./gate.js";
import { stopListening } from "./hands-free.js";
import "./identify.js";
import { Recorder } from "./recorder.js";

attemptBegan.listen(() => {
  for (const card of document.querySelectorAll("main .card:has(.status:is(.good, .warn, .bad))")) {
    say(card);
  }
});
// By default, a form or a file that misses its card would leave the page and lose the takes.
for (const kind of ["submit", "dragover", "drop"]) {
  addEventListener(kind, (event) => event.preventDefault());
}
addEventListener("beforeunload", (event) => hasUnsavedTakes() && event.preventDefault());
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  Recorder.stop();
  stopListening();
});
addEventListener("hashchange", connectFromAddress);
connectFromAddress();
