// The card that says who is speaking.
import { request } from "./api.js";
import { $, copyOf, say } from "./dom.js";
import { attemptBegan, bankChanged, tokenRefused } from "./events.js";
import { Recorder } from "./recorder.js";

const EMPTY_BAR = -3; // A stranger's score is seldom lower.
const ADVICE = {
  "no speech": "No speech was heard. Check the microphone, and move closer to it.",
  "too short": "That was too short. Say the whole phrase.",
  "wrong phrase":
    "Wrong phrase: those are not the words that the nearest speaker enrolled. " +
    "Say your phrase exactly, and nothing else.",
  "unknown voice":
    "Unknown voice: no score reached the pass mark. Speak as you did when enrolling, somewhere " +
    "quiet. If it happens often, add takes from this microphone.",
  "not recognised": "Say your phrase exactly as you enrolled it, somewhere quiet.",
  "empty bank": "Nobody is enrolled yet. Enrol a speaker first.",
  "different bandwidth":
    "Telephone audio cannot be compared with wideband. Use the kind that was enrolled.",
};

const card = $("#identify");
const [verdict, table] = [$("#verdict"), $("#candidates")];
let attempts = 0; // An answer to any but the latest is dropped.
let isComparing = false;

function clear() {
  attempts++;
  verdict.hidden = table.hidden = true;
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
  show(outcome.answer, Number(outcome.headers.get("Pass-Mark")));
}

function show({ speaker, reason, candidates }, passMark) {
  verdict.className = speaker === null ? "warn" : "good";
  $("strong", verdict).textContent = speaker ?? "Not recognised";
  $("span", verdict).textContent = speaker === null ? (ADVICE[reason] ?? reason) : "Recognised";
  verdict.hidden = false;
  if (!candidates.length) return;

  const fullBar = Math.max(passMark + 3, candidates[0].score);
  const along = (score) => `${100 * Math.max(0, (score - EMPTY_BAR) / (fullBar - EMPTY_BAR))}%`;
  table.style.setProperty("--mark", along(passMark));
  $("#pass-mark").textContent = decimal(passMark);
  const rows = candidates.map(({ name, score, phrase_score }, rank) => {
    const row = copyOf("#candidate");
    row.classList.toggle("good", name === speaker);
    $("bdi", row).textContent = name;
    // Any words fit a distant voice badly, so say this only where it explains the verdict.
    $("small", row).hidden = !(phrase_score < 0 && (rank === 0 || score >= passMark));
    $(".bar div div", row).style.width = along(score);
    // A score just short of the mark must not be rounded up to it.
    const shown = score < passMark ? Math.min(score, passMark.toFixed(1) - 0.1) : score;
    $(".score", row).textContent = decimal(shown);
    return row;
  });
  $("tbody", table).replaceChildren(...rows);
  table.hidden = false;
}

const decimal = (number) => number.toFixed(1).replace("-", "−");

new Recorder(card, identify);
attemptBegan.listen(clear);
bankChanged.listen(clear);
tokenRefused.listen(clear);
