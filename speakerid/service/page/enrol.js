// The card that gathers one person's takes, and enrols them.
import { call } from "./api.js";
import { $, counted, reporting, say, setAvailable } from "./dom.js";
import { attemptBegan, bankChanged } from "./events.js";
import { byRecording, recordingItem, withoutName } from "./feedback.js";
import { settleName, tidy } from "./naming.js";
import { Recorder } from "./recorder.js";
import { isEnrolled } from "./speakers.js";

const TYPING_PAUSE = 400; // ms

const card = $("#enrol");
const nameField = $("#name");
const recorder = new Recorder(card, add);

let takes = []; // {file, label, levels, feedback}, not yet enrolled
let recorded = 0;
let isEnrolling = false; // While it is, the name is fixed and no new take can begin.
let reviews = 0; // Only the latest one's answer is about the takes and the name as they stand.
let typing;

const files = () => takes.map((take) => take.file);

export const hasUnsavedTakes = () => takes.length > 0 || recorder.isRecording;

function add(recordings) {
  takes = [...takes, ...recordings.map(labelled)];
  $("#outcome").replaceChildren();
  return review();
}

/** The server's messages then call a take what the list does. */
function labelled(take) {
  if (take.label) return take;
  const label = `Take ${++recorded}`;
  return { ...take, label, file: new File([take.file], label) };
}

function discard(take) {
  if (isEnrolling) return;
  takes = takes.filter((other) => other !== take);
  recorder.focus();
  reviewAgain();
}

function reviewAgain() {
  if (takes.length && !isEnrolling && !recorder.isRecording) say(card);
  reporting(card, review);
}

async function review() {
  const ticket = ++reviews;
  render();
  if (!takes.length || isEnrolling) return;
  const name = tidy(nameField.value);
  try {
    const answer = await call("POST", "review", { files: files(), ...(name && { name }) });
    if (ticket === reviews) showFeedback(name ? answer.takes : answer.takes.map(withoutName));
  } catch (error) {
    if (ticket !== reviews) return;
    showFeedback([]);
    throw error;
  }
}

function showFeedback(feedback) {
  const groups = byRecording(feedback);
  takes.forEach((take, index) => (take.feedback = groups[index]));
  render();
}

async function enrol() {
  if (isEnrolling) return;
  isEnrolling = true;
  clearTimeout(typing);
  reviews++;
  render();
  let isDone = false;
  try {
    if (recorder.isRecording) say(card, "Enrolling waits for this take to end…");
    if (await recorder.close()) isDone = await send(tidy(nameField.value));
  } finally {
    isEnrolling = false;
    recorder.open();
    render();
    // A take that ended meanwhile has no feedback yet. The card already says what went wrong.
    if (!isDone && takes.some((take) => !take.feedback)) review().catch(() => {});
  }
}

/** Resolve to whether the bank changed. */
async function send(typed) {
  say(card);
  if (!typed) throw new Error("Type the speaker's name.");
  if (!takes.length) throw new Error("Record or choose at least one take first.");
  const fields = await settleName(typed, takes.flatMap((take) => take.feedback ?? take).length);
  if (!fields) return false;
  say(card, "Enrolling…");
  const enrolment = await call("POST", "speakers", { ...fields, files: files() });
  showFeedback(enrolment.takes);
  say(card, ...summary(enrolment, fields.existing));
  if (!enrolment.takes.some((take) => take.used)) return false;

  $("#outcome").replaceChildren(...takes.map((take) => recordingItem(take, { isFinal: true })));
  takes = [];
  recorded = 0;
  nameField.value = "";
  bankChanged.announce();
  $("#identify .record").focus({ preventScroll: true });
  return true;
}

/** Return a message and its tone. It is good only if every take was kept. */
function summary({ name, takes: offered, total_takes, more_takes_advised }, existing) {
  const kept = offered.filter((take) => take.used).length;
  const [total, left] = [counted(total_takes, "take"), offered.length - kept];
  if (!kept) return [`No take was added. ${name} still has ${total}.`, "bad"];
  const parts = [
    {
      error: `Enrolled ${name} with ${total}.`,
      add: `Added ${counted(kept, "take")} to ${name}, who now has ${total_takes}.`,
      replace: `Replaced the takes of ${name}, who now has ${total_takes}.`,
    }[existing],
  ];
  if (left) parts.push(`${counted(left, "take")} ${left === 1 ? "was" : "were"} left out.`);
  if (more_takes_advised) parts.push("More takes would make recognition surer.");
  return [parts.join(" "), parts.length > 1 ? "warn" : "good"];
}

function render() {
  const list = $("#takes");
  const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
  list.replaceChildren(...takes.map(discardableItem));
  list.querySelectorAll("button")[focused]?.focus();
  // Takes that would be left out of an addition may be fine as a replacement.
  const name = tidy(nameField.value);
  const isAddition = takes.length > 0 && isEnrolled(name);
  $("#addition").textContent = isAddition ? `These are checked as more takes of ${name}.` : "";
  nameField.readOnly = isEnrolling;
  setAvailable($("form button", card), !isEnrolling);
}

function discardableItem(take) {
  const item = recordingItem(take);
  const button = $("button", item);
  button.hidden = false;
  button.ariaLabel = `Discard ${take.label}`;
  button.onclick = () => discard(take);
  setAvailable(button, !isEnrolling);
  return item;
}

$("form", card).onsubmit = () => reporting(card, enrol);
// The same take is a duplicate for one person, and a stranger's for another.
nameField.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(reviewAgain, TYPING_PAUSE);
};
bankChanged.listen(() => reporting(card, review));
attemptBegan.listen(() => $("#outcome").replaceChildren());
