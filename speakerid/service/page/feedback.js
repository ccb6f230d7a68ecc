// A recording, with what the bank says of the takes in it.
import { $, copyOf, counted } from "./dom.js";

const EXPLANATIONS = {
  "no speech": "No voice was heard.",
  "too short": "Say the whole phrase.",
  clipped: "It is too loud. Move back from the microphone.",
  noisy: "Find a quieter place, or move closer.",
  duplicate: "The same recording is already here, or enrolled.",
  "unlike the other takes": "It sounds like other words, or another person.",
};
const TONES = ["good", "warn", "bad"];
const LATER_PART = /, part (?!1$)\d+$/;

/** Return a list for each recording. One that holds the phrase several times is several takes. */
export function byRecording(feedback) {
  const groups = [];
  for (const take of feedback) {
    if (groups.length && LATER_PART.test(take.recording)) groups.at(-1).push(take);
    else groups.push([take]);
  }
  return groups;
}

/** Until a name is typed, the "other" speaker who has a recording may be this one. */
export function withoutName(take) {
  if (!take.problems.includes("enrolled under another name")) return take;
  return { ...take, problems: ["duplicate"], detail: null };
}

/** Return a list item for {label, levels, feedback}. `isFinal` if the bank has acted on it. */
export function recordingItem({ label, levels, feedback }, { isFinal = false } = {}) {
  const item = copyOf("#take");
  $("bdi", item).textContent = label;
  if (levels) $("path", item).setAttribute("d", outline(levels));
  const [badge, note] = [$(".badge", item), $("small", item)];
  if (!feedback) return item;
  badge.classList.add(TONES[Math.max(...feedback.map(severity))]);
  if (feedback.length === 1) {
    badge.textContent = verdict(feedback[0]);
    note.textContent = explanation(feedback[0], isFinal);
  } else {
    badge.textContent = counted(feedback.length, "take");
    const line = (take, index) => `${index + 1}: ${verdict(take)}. ${explanation(take, isFinal)}`;
    note.textContent = feedback.map(line).join("\n");
  }
  return item;
}

const severity = ({ used, problems }) => (used ? Math.min(problems.length, 1) : 2);
const verdict = ({ problems }) => problems.join(", ") || "good";

function explanation({ used, problems, detail }, isFinal) {
  const fate = isFinal ? (used ? "Kept." : "Left out.") : used ? "" : "Will be left out.";
  const cause = detail && `${detail[0].toUpperCase()}${detail.slice(1)}.`;
  return [fate, ...problems.map((problem) => EXPLANATIONS[problem]), cause]
    .filter(Boolean)
    .join(" ");
}

/** Return an SVG path of bars that follow a take's loudness. */
function outline(levels, bars = 28) {
  const loudest = Math.max(...levels, -30);
  return Array.from({ length: bars }, (_, bar) => {
    const level = levels[Math.floor((bar * levels.length) / bars)];
    const height = 9 * 10 ** ((level - loudest) / 20);
    return `M${2 + 2.5 * bar} ${-height}v${2 * height}`;
  }).join("");
}
