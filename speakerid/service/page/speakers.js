// The card that lists who is enrolled, and lets a person or one of their takes be removed.
import { call } from "./api.js";
import { $, ask, copyOf, counted, reporting, say, setAvailable } from "./dom.js";
import { bankChanged } from "./events.js";

const LISTED_SPEAKERS = 60;
const SEARCHED_FROM = 13;

const card = $("#roster");
const search = $("#search");

let speakers = [];
let opened = null; // The name whose takes are shown.
let held = []; // Those takes.
let loads = 0; // An answer to any but the latest is dropped.

export const isEnrolled = (name) => speakers.some((speaker) => speaker.name === name);

export async function loadSpeakers() {
  const ticket = ++loads;
  const everyone = (await call("GET", "speakers")).speakers;
  const name = everyone.some((speaker) => speaker.name === opened) ? opened : null;
  const takes = name === null ? [] : (await call("GET", "takes", { name })).takes;
  if (ticket !== loads) return;
  [speakers, opened, held] = [everyone, name, takes];
  render();
}

async function toggle(name) {
  say(card);
  opened = opened === name ? null : name;
  await loadSpeakers();
  if (opened !== null) $("#held h3").focus();
}

async function erase(question, { path, fields, done }) {
  say(card);
  const warning = `${question} This cannot be undone.`;
  if (!(await ask(warning, { erase: "Erase" }, { destructive: true }))) return;
  say(card, "Erasing…");
  $("#roster-title").focus();
  // A failure may mean that someone else has changed the bank.
  await call("DELETE", path, fields).finally(bankChanged.announce);
  say(card, done);
}

function render() {
  search.hidden = speakers.length < SEARCHED_FROM && !search.value;
  const wanted = search.value.normalize().toLowerCase();
  const found = speakers.filter(({ name }) => name.toLowerCase().includes(wanted));
  const list = $("#speakers");
  const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
  list.replaceChildren(...found.slice(0, LISTED_SPEAKERS).map(speakerItem));
  list.querySelectorAll("button")[focused]?.focus();
  $("#count").textContent = speakers.length;

  const unlisted = found.length - LISTED_SPEAKERS;
  let note = unlisted > 0 ? `And ${unlisted} more. Search to find them.` : "";
  if (!found.length) note = speakers.length ? "No name matches." : "Nobody is enrolled yet.";
  $("#unlisted").textContent = note;

  $("#held").hidden = !held.length;
  $("#held bdi").textContent = opened;
  $("#held ol").replaceChildren(...held.map((take, index) => heldItem(opened, take, index + 1)));
  $("#held .hint").hidden = held.length > 1;
}

function speakerItem({ name, takes }) {
  const item = copyOf("#speaker");
  const [open, remove] = item.children;
  $("bdi", item).textContent = name;
  $("small", item).textContent = counted(takes, "take");
  open.ariaExpanded = String(name === opened);
  open.onclick = () => reporting(card, () => toggle(name));
  remove.ariaLabel = `Remove ${name}`;
  const question = `Erase ${name}, with ${counted(takes, "take")}?`;
  const removal = { path: "speakers", fields: { name }, done: `Removed ${name}.` };
  remove.onclick = () => reporting(card, () => erase(question, removal));
  return item;
}

function heldItem(name, { id, seconds, snr }, number) {
  const item = copyOf("#held-take");
  $("span", item).textContent = `Take ${number}`;
  // Not every recipe keeps these.
  const length = seconds !== null && `${seconds.toFixed(1)} s of speech`;
  const clarity = snr !== null && `${Math.round(snr)} dB above the noise`;
  $("small", item).textContent = [length, clarity].filter(Boolean).join(", ");
  const drop = $("button", item);
  drop.ariaLabel = `Drop take ${number} of ${name}`;
  setAvailable(drop, held.length > 1);
  const removal = { path: "takes", fields: { name, id }, done: `Dropped a take of ${name}.` };
  drop.onclick = () => {
    if (held.length > 1) reporting(card, () => erase(`Erase take ${number} of ${name}?`, removal));
  };
  return item;
}

search.oninput = render;
bankChanged.listen(() => reporting(card, loadSpeakers));
