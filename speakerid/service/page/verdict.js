// Who was heard or, if nobody was, what to try next and how near each speaker came.
import { $, copyOf } from "./dom.js";

const EMPTY_BAR = -3; // A stranger's score is seldom lower.
const ADVICE = {
  "no speech": "No speech was heard. Check the microphone, and move closer to it.",
  "too short": "That was too short. Say the whole phrase.",
  "wrong phrase":
    "Wrong phrase: those are not the words that the nearest speaker enrolled. " +
    "Say your whole phrase, as you enrolled it.",
  "unknown voice":
    "Unknown voice: it is not near enough to anyone's. Speak as you did when enrolling, somewhere " +
    "quiet. If it happens often, add takes from this microphone.",
  "not recognised": "Say your phrase exactly as you enrolled it, somewhere quiet.",
  "empty bank": "Nobody is enrolled yet. Enrol a speaker first.",
  "different bandwidth":
    "Telephone audio cannot be compared with wideband. Use the kind that was enrolled.",
};

const [verdict, table] = [$("#verdict"), $("#candidates")];

export function clearVerdict() {
  verdict.hidden = table.hidden = true;
}

export function showVerdict({ speaker, reason, candidates = [], start, end }, passMark) {
  const where = end ? `, from the speech at ${decimal(start)} to ${decimal(end)} s` : "";
  verdict.className = speaker === null ? "warn" : "good";
  $("strong", verdict).textContent = speaker ?? "Not recognised";
  $("span", verdict).textContent = reason ? (ADVICE[reason] ?? reason) : `Recognised${where}`;
  verdict.hidden = false;
  if (candidates.length) showScores(speaker, candidates, passMark);
}

function showScores(speaker, candidates, passMark) {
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
