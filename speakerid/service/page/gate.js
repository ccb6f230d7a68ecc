// Asks for a token, and shows the cards that it may use.
import { savedToken, useToken } from "./api.js";
import { $, say } from "./dom.js";
import { tokenRefused } from "./events.js";
import { loadSpeakers } from "./speakers.js";

const gate = $("#gate");

function askForToken(cause) {
  $("main").hidden = true;
  gate.hidden = false;
  say(gate, cause, "bad");
  $("#token").focus();
}

async function connect(token) {
  if (!token) return askForToken();
  say(gate);
  let isFull = true;
  try {
    useToken(token);
    await loadSpeakers();
  } catch (error) {
    if (error.status !== 403) return askForToken(error.message);
    isFull = false;
  }
  $("#enrol").hidden = $("#roster").hidden = !isFull;
  $("#token").value = "";
  gate.hidden = true;
  $("main").hidden = false;
}

export function connectFromAddress() {
  // URLSearchParams would read a token's "+" as a space.
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  history.replaceState(null, "", location.pathname);
  connect(token ?? savedToken());
}

gate.onsubmit = () => connect($("#token").value.trim());
tokenRefused.listen(askForToken);
