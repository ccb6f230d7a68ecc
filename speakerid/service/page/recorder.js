// A card's ways to get recordings: the microphone, the file chooser and dropping.
import { $, reporting, say, setAvailable } from "./dom.js";
import { attemptBegan } from "./events.js";
import { recordTake } from "./take.js";

export class Recorder {
  static #all = [];
  /** There is one microphone, so at most one {recorder, stopper, finished}. */
  static #live = null;

  #card;
  #button;
  #use;
  #isOpen = true;

  /** `use` gets a list of {file, label?, levels?}, and its errors are shown in the card. */
  constructor(card, use) {
    this.#card = card;
    this.#button = $(".record", card);
    this.#use = use;
    Recorder.#all.push(this);

    this.#button.onclick = () => {
      if (this.isRecording) Recorder.stop();
      else if (this.#isOpen && !Recorder.#live) this.#start();
    };
    const picker = $("[type=file]", card);
    $(".choose", card).onclick = () => this.#takesFiles && picker.click();
    picker.onchange = () => {
      this.#offer([...picker.files]);
      picker.value = "";
    };
    card.ondragover = () => card.classList.add("dropping");
    card.ondragleave = () => card.classList.remove("dropping");
    card.ondrop = (event) => {
      card.classList.remove("dropping");
      this.#offer([...event.dataTransfer.files]);
    };
  }

  static stop() {
    Recorder.#live?.stopper.abort();
  }

  get isRecording() {
    return Recorder.#live?.recorder === this;
  }

  get #takesFiles() {
    return this.#isOpen && !this.isRecording;
  }

  /** Take nothing new. Resolve once any take in progress is handed over, to false if it failed. */
  async close() {
    this.#isOpen = false;
    this.#render();
    return this.isRecording ? Recorder.#live.finished : true;
  }

  open() {
    this.#isOpen = true;
    this.#render();
  }

  focus() {
    this.#button.focus({ preventScroll: true });
  }

  #offer(files) {
    if (!files.length) return;
    if (!this.#takesFiles) {
      return say(this.#card, "Those files were not taken. Give them again in a moment.", "warn");
    }
    attemptBegan.announce();
    this.#hand(files.map((file) => ({ file, label: file.name })));
  }

  #hand(recordings) {
    say(this.#card);
    reporting(this.#card, () => this.#use(recordings));
  }

  #start() {
    attemptBegan.announce();
    say(this.#card, "Opening the microphone…");
    const stopper = new AbortController();
    Recorder.#live = { recorder: this, stopper, finished: this.#record(stopper) };
    Recorder.#all.forEach((recorder) => recorder.#render());
  }

  async #record(stopper) {
    const meter = $("meter", this.#card);
    let prompt;
    const onBlock = (level, heardVoice) => {
      meter.value = level;
      const now = heardVoice ? "Listening. It stops when you pause." : "Speak now.";
      if (now !== prompt && this.#isOpen) say(this.#card, (prompt = now));
    };
    try {
      const take = await recordTake(stopper, onBlock);
      if (take) this.#hand([take]);
      else say(this.#card, "Nothing was recorded.", "warn");
      return take !== null;
    } catch (error) {
      say(this.#card, error.message, "bad");
      return false;
    } finally {
      meter.value = meter.min;
      Recorder.#live = null;
      Recorder.#all.forEach((recorder) => recorder.#render());
    }
  }

  #render() {
    this.#button.classList.toggle("live", this.isRecording);
    this.#button.textContent = this.isRecording ? "Stop" : this.#button.dataset.label;
    setAvailable(this.#button, this.isRecording || (this.#isOpen && !Recorder.#live));
    setAvailable($(".choose", this.#card), this.#takesFiles);
  }
}
