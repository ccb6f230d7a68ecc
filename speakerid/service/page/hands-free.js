// Streams the microphone to the server, which names whoever says their phrase.
import { openSocket } from "./api.js";
import { $, reporting, say } from "./dom.js";
import { attemptBegan, tokenRefused } from "./events.js";
import { capture, peakOf } from "./microphone.js";
import { Recorder } from "./recorder.js";
import { clearVerdict, showVerdict } from "./verdict.js";

const SHOWN_FOR = 5000; // ms, after which a name might be taken for the next person's
const LONGEST_LAG = 5; // seconds of sound that the network has yet to take
const LISTENING = "Listening. Say your phrase at any time.";

const card = $("#identify");
const [button, meter] = [$("#hands-free"), $("meter", card)];
let stopper = null;
let fading;

async function listen() {
  Recorder.stop();
  attemptBegan.announce();
  const own = (stopper = new AbortController());
  button.ariaPressed = "true";
  say(card, "Opening the microphone…");
  let socket, failure;
  const fail = (error) => own.abort((failure = error));
  own.signal.onabort = finish; // At once, since the next attempt may already be using the card.
  const onOpen = () => say(card, LISTENING);
  await capture(own.signal, (block, rate) => {
    socket ??= openSocket("listen", { rate, rejections: true }, own.signal, { onOpen, show, fail });
    meter.value = peakOf(block);
    if (socket.bufferedAmount > 2 * rate * LONGEST_LAG) throw new Error("The network is too slow.");
    if (socket.readyState === WebSocket.OPEN) socket.send(Int16Array.from(block, toInteger));
  }).catch(fail);
  if (failure) throw failure;
}

const toInteger = (sample) => Math.round(32767 * Math.max(-1, Math.min(1, sample)));

function finish() {
  stopper = null;
  button.ariaPressed = "false";
  meter.value = meter.min;
  reset("");
}

function reset(status) {
  clearTimeout(fading);
  clearVerdict();
  say(card, status);
}

function show(message) {
  reset(LISTENING);
  if (message.error) say(card, message.error, "bad");
  else showVerdict({ speaker: message.speaker, reason: message.reason });
  fading = setTimeout(reset, SHOWN_FOR, LISTENING);
}

export const stopListening = () => stopper?.abort();

button.onclick = () => (stopper ? stopListening() : reporting(card, listen));
attemptBegan.listen(stopListening);
tokenRefused.listen(stopListening);
