// Names and messages reach the page through textContent alone, so they stay text.
import { record } from "./microphone.js";

const LISTED_SPEAKERS = 60;
const EMPTY_BAR = -3; // A stranger's score is seldom lower.
const REASONS = {
  "no speech": "No speech was heard. Move closer to the microphone.",
  "too short": "That was too short. Say the whole phrase.",
  "wrong phrase": "Wrong phrase: those are not the words that the nearest speaker enrolled.",
  "unknown voice": "Unknown voice: it is not close enough to anyone who is enrolled.",
  "empty bank": "Nobody is enrolled yet.",
  "different bandwidth": "Different bandwidth: telephone audio cannot be compared with wideband.",
};

const $ = (selector, root = document) => root.querySelector(selector);
const copyOf = (template) => $(template).content.firstElementChild.cloneNode(true);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const [gate, enrolCard, identifyCard, roster] = ["#gate", "#enrol", "#identify", "#roster"].map(
  (id) => $(id),
);

let takes = []; // {file, label, levels, feedback}
let takesRecorded = 0;
let speakers = [];
let recording = null; // The AbortController of the take in progress.

// The server

async function call(method, path, fields) {
  const body = fields && new FormData();
  for (const [name, values] of Object.entries(fields ?? {})) {
    for (const value of [values].flat()) body.append(name, value);
  }
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  const response = await fetch(path, { method, headers, body }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  const answer = await response.json().catch(() => ({ error: `error ${response.status}` }));
  if (response.ok) return answer;
  if (response.status === 401) askForToken("The token is wrong.");
  throw Object.assign(new Error(answer.error), { status: response.status });
}

function say(card, message = "", tone = "") {
  const status = $(".status", card);
  status.textContent = message;
  status.className = `status ${tone}`;
}

/** Run a card's actions one after another, and show their errors in it. */
function act(card, action) {
  card.queue = (card.queue ?? Promise.resolve())
    .then(action)
    .catch((error) => say(card, error.message, "bad"));
}

function askForToken(message) {
  delete sessionStorage.token;
  $("main").hidden = true;
  gate.hidden = false;
  say(gate, message, "bad");
  $("#token").focus();
}

function connect(token) {
  if (!token) return askForToken();
  sessionStorage.token = token;
  act(gate, async () => {
    await loadSpeakers().catch((error) => {
      gate.hidden = false;
      throw error;
    });
    gate.hidden = true;
    $("main").hidden = false;
  });
}

function connectFromAddress() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", location.pathname);
  connect(token ?? sessionStorage.token);
}

// Recording, choosing and dropping

function acceptRecordings(card, use) {
  const [button, meter, picker] = [".record", "meter", "[type=file]"].map((part) => $(part, card));
  const useFiles = (files) => {
    const chosen = [...files].map((file) => ({ file, label: file.name }));
    if (chosen.length) act(card, () => use(chosen));
  };

  button.onclick = async () => {
    if (recording) return recording.abort();
    recording = new AbortController();
    say(card, "Opening the microphone…");
    try {
      const take = await record({
        signal: recording.signal,
        onLevel(level) {
          meter.value = level;
          if (button.classList.contains("live")) return;
          button.classList.add("live");
          button.textContent = "Listening… Stop";
          say(card, "Speak now. Recording stops when you pause.");
        },
      });
      act(card, () => use([take]));
    } catch (error) {
      say(card, error.message, "bad");
    }
    recording = null;
    meter.value = meter.min;
    button.classList.remove("live");
    button.textContent = button.dataset.label;
  };

  $(".choose", card).onclick = () => picker.click();
  picker.onchange = () => {
    useFiles(picker.files);
    picker.value = "";
  };
  card.ondragover = () => card.classList.add("dropping");
  card.ondragleave = () => card.classList.remove("dropping");
  card.ondrop = (event) => {
    card.classList.remove("dropping");
    useFiles(event.dataTransfer.files);
  };
}

// Enrolling

async function addTakes(added) {
  for (const take of added) take.label ??= `Take ${++takesRecorded}`;
  takes.push(...added);
  await reviewTakes();
}

async function reviewTakes() {
  say(enrolCard);
  $("#existing").hidden = true;
  showTakes();
  if (!takes.length) return;
  const review = await call("POST", "review", { files: takes.map((take) => take.file) });
  takes.forEach((take, index) => (take.feedback = review.takes[index]));
  showTakes();
}

function showTakes() {
  $("#takes").replaceChildren(...takes.map(takeItem));
}

function takeItem(take) {
  const item = copyOf("#take");
  $("bdi", item).textContent = take.label;
  if (take.levels?.length) $("path", item).setAttribute("d", outline(take.levels));

  const badge = $(".badge", item);
  badge.textContent = "not checked yet";
  if (take.feedback) {
    const { used, problems, detail } = take.feedback;
    badge.textContent = problems.join(", ") || "good";
    if (!used) $("small", item).textContent = detail ? `Left out: ${detail}` : "Left out";
    else if (detail) $("small", item).textContent = detail;
    badge.classList.add(!used ? "bad" : problems.length ? "warn" : "good");
  }

  const discard = $("button", item);
  discard.ariaLabel = `Discard ${take.label}`;
  discard.onclick = () => {
    $(".record", enrolCard).focus();
    act(enrolCard, () => {
      takes = takes.filter((other) => other !== take);
      return reviewTakes();
    });
  };
  return item;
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

async function enrol(existing) {
  const name = $("#name").value;
  if (!name) return; // A second click, queued behind the one that enrolled.
  if (!takes.length) return say(enrolCard, "Record or choose at least one take first.", "bad");
  $("#existing").hidden = true;
  say(enrolCard, "Enrolling…");
  let enrolment;
  try {
    enrolment = await call("POST", "speakers", {
      name,
      existing,
      files: takes.map((take) => take.file),
    });
  } catch (error) {
    if (error.status !== 409) throw error;
    say(enrolCard, `${name} is already enrolled.`, "warn");
    $("#existing").hidden = false;
    return $("#existing button").focus();
  }
  takes = [];
  takesRecorded = 0;
  $("#name").value = "";
  showTakes();
  await loadSpeakers();
  const advice = enrolment.more_takes_advised ? " More takes would make recognition surer." : "";
  const total = counted(enrolment.total_takes, "take");
  say(enrolCard, `Enrolled ${enrolment.name} with ${total}.${advice}`, advice ? "warn" : "good");
  $(".record", identifyCard).focus({ preventScroll: true });
}

// Identifying

async function identify([{ file }, ...others]) {
  const [verdict, table] = [$("#verdict"), $("#candidates")];
  verdict.hidden = table.hidden = true;
  if (others.length) return say(identifyCard, "Give one recording at a time.", "bad");
  say(identifyCard, "Comparing…");
  const { speaker, reason, candidates } = await call("POST", "identify", { file });
  say(identifyCard);

  verdict.className = speaker === null ? "warn" : "good";
  $("strong", verdict).textContent = speaker ?? "Not recognised";
  $("span", verdict).textContent = speaker === null ? (REASONS[reason] ?? reason) : "Recognised";
  const fullBar = Math.max(6, candidates[0]?.score ?? 0);
  const rows = candidates.map(({ name, score }) => {
    const row = copyOf("#candidate");
    row.classList.toggle("good", name === speaker);
    $("bdi", row).textContent = name;
    const share = Math.max(0, (score - EMPTY_BAR) / (fullBar - EMPTY_BAR));
    $(".bar div div", row).style.width = `${100 * share}%`;
    $(".score", row).textContent = score.toFixed(1).replace("-", "−");
    return row;
  });
  $("tbody", table).replaceChildren(...rows);
  verdict.hidden = false;
  table.hidden = !rows.length;
}

// Listing and removing

async function loadSpeakers() {
  ({ speakers } = await call("GET", "speakers"));
  showSpeakers();
}

function showSpeakers() {
  const search = $("#search");
  search.hidden = speakers.length <= 12 && !search.value;
  const wanted = search.value.normalize().toLowerCase();
  const found = speakers.filter(({ name }) => name.toLowerCase().includes(wanted));
  const unlisted = found.length - LISTED_SPEAKERS;
  $("#count").textContent = speakers.length;
  $("#speakers").replaceChildren(...found.slice(0, LISTED_SPEAKERS).map(speakerItem));
  let note = unlisted > 0 ? `And ${unlisted} more. Search to find them.` : "";
  if (!found.length) note = speakers.length ? "No name matches." : REASONS["empty bank"];
  $("#unlisted").textContent = note;
}

function speakerItem({ name, takes }) {
  const item = copyOf("#speaker");
  $("bdi", item).textContent = name;
  $("small", item).textContent = counted(takes, "take");
  const remove = $("button", item);
  remove.ariaLabel = `Remove ${name}`;
  remove.onclick = () => {
    if (!confirm(`Erase the voiceprint of ${name}? This cannot be undone.`)) return;
    act(roster, async () => {
      await call("DELETE", `speakers?${new URLSearchParams({ name })}`).finally(loadSpeakers);
      $("#verdict").hidden = $("#candidates").hidden = true;
      say(roster, `Removed ${name}.`);
      $("#roster-title").focus();
    });
  };
  return item;
}

// Wiring

acceptRecordings(enrolCard, addTakes);
acceptRecordings(identifyCard, identify);
gate.onsubmit = () => connect($("#token").value.trim());
$("form", enrolCard).onsubmit = () => act(enrolCard, () => enrol("error"));
for (const choice of $("#existing").children) {
  choice.onclick = () => act(enrolCard, () => enrol(choice.value));
}
// The choice between adding and replacing was offered for the name as it stood.
$("#name").oninput = () => ($("#existing").hidden = true);
$("#search").oninput = showSpeakers;
// By default, a form or a file that misses its card would leave the page and lose the takes.
for (const kind of ["submit", "dragover", "drop"]) {
  addEventListener(kind, (event) => event.preventDefault());
}
addEventListener("keydown", ({ key }) => key === "Escape" && recording?.abort());
addEventListener("hashchange", connectFromAddress);
connectFromAddress();
