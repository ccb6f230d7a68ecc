// The card that says who is speaking.
import { request } from "./api.js";
import { $, say } from "./dom.js";
import { attemptBegan, bankChanged, tokenRefused } from "./events.js";
import { Recorder } from "./recorder.js";
import { clearVerdict, showVerdict } from "./verdict.js";

const card = $("#identify");
let attempts = 0; // An answer to any but the latest is dropped.
let isComparing = false;

function clear() {
  attempts++;
  clearVerdict();
  if (isComparing) say(card);
  isComparing = false;
}

async function identify([{ file }, ...others]) {
  if (others.length) throw new Error("Give one recording at a time.");
  const attempt = ++attempts;
  isComparing = true;
  say(card, "Comparing…");
  const outcome = await request("POST", "identify", { file }).catch((error) => ({ error }));
  if (attempt !== attempts) return;
  isComparing = false;
  if (outcome.error) throw outcome.error;
  say(card);
  showVerdict(outcome.answer, Number(outcome.headers.get("Pass-Mark")));
}

new Recorder(card, identify);
attemptBegan.listen(clear);
bankChanged.listen(clear);
tokenRefused.listen(clear);
