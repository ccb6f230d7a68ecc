// Records one take as a WAV file, which ends by itself when the speaker falls silent.

const LONGEST_TAKE = 15; // seconds
const SHORTEST_SPEECH = 0.2; // seconds
const FINAL_PAUSE = 0.9; // seconds
const WINDOW = 0.05; // seconds over which the level is measured
const SPEECH_RISE = 15; // dB above the quietest window
const SPEECH_RANGE = 25; // dB below the loudest window

const CAUSES = {
  NotAllowedError: "The microphone is blocked. Allow it in the browser's site settings.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone is in use by another program.",
};

/** Resolve to {file, levels}. `onLevel` gets the peak in dB, and `signal` ends the take early. */
export async function record({ signal, onLevel }) {
  const stream = await openMicrophone();
  const context = new AudioContext();
  try {
    await context.audioWorklet.addModule("capture.js");
    const capture = new AudioWorkletNode(context, "capture", {
      numberOfOutputs: 0,
      channelCount: 1,
      channelCountMode: "explicit",
    });
    context.createMediaStreamSource(stream).connect(capture);

    const samples = [];
    const levels = [];
    const size = Math.round(WINDOW * context.sampleRate);
    await new Promise((finish) => {
      if (signal.aborted) finish();
      signal.onabort = stream.getAudioTracks()[0].onended = finish;
      capture.port.onmessage = ({ data }) => {
        samples.push(...data);
        if (samples.length < (levels.length + 1) * size) return;
        const peak = samples.slice(-size).reduce((most, x) => Math.max(most, Math.abs(x)), 1e-5);
        levels.push(20 * Math.log10(peak));
        onLevel(levels.at(-1));
        if (hasEnded(levels)) finish();
      };
    });
    capture.port.onmessage = null;
    return { file: wav(samples, context.sampleRate), levels };
  } finally {
    for (const track of stream.getTracks()) track.stop();
    context.close();
  }
}

async function openMicrophone() {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers record only over HTTPS or on localhost. Choose a file instead.");
  }
  // Processing meant for calls changes the voice from one take to the next.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  try {
    return await navigator.mediaDevices.getUserMedia({ audio });
  } catch (error) {
    throw new Error(CAUSES[error.name] ?? `The microphone failed: ${error.message}`);
  }
}

function hasEnded(levels) {
  if (levels.length * WINDOW >= LONGEST_TAKE) return true;
  // A microphone starts with digital silence, which says nothing of the room.
  const room = Math.min(...levels.filter((level) => level > -90));
  const threshold = Math.max(room + SPEECH_RISE, Math.max(...levels) - SPEECH_RANGE);
  const speech = levels.map((level) => level > threshold);
  const pause = speech.length - 1 - speech.lastIndexOf(true);
  return speech.filter(Boolean).length * WINDOW >= SHORTEST_SPEECH && pause * WINDOW >= FINAL_PAUSE;
}

/** Return mono 32-bit float WAV. */
function wav(samples, rate) {
  const bytes = 4 * samples.length;
  const parts = [
    "RIFF",
    Uint32Array.of(36 + bytes),
    "WAVEfmt ",
    Uint32Array.of(16),
    Uint16Array.of(3, 1),
    Uint32Array.of(rate, 4 * rate),
    Uint16Array.of(4, 32),
    "data",
    Uint32Array.of(bytes),
    Float32Array.from(samples),
  ];
  return new File(parts, "recording", { type: "audio/wav" });
}
