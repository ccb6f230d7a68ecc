// The microphone, as blocks of mono samples.

export const BLOCK = 0.05; // seconds
const BANK_RATE = 16000; // Hz; the bank uses no more

const CAUSES = {
  NotAllowedError: "The microphone is blocked. Allow it in the browser's site settings.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone is in use by another program.",
};

/**
 * Give `onBlock` each block, and its rate in Hz, until `signal` aborts.
 * The promise is rejected if the microphone fails or is unplugged, or if `onBlock` throws.
 */
export async function capture(signal, onBlock) {
  const stream = await openMicrophone();
  const [track] = stream.getAudioTracks();
  let context, port;
  try {
    // By default it would run at the output's rate, which for a headset may be a telephone's.
    const { sampleRate } = track.getSettings();
    // With its usual small buffers, a busy machine drops pieces of the sound.
    context = new AudioContext({ sampleRate, latencyHint: 2 * BLOCK });
    if (!sampleRate) checkOutputRate(context.sampleRate);
    port = await startWorklet(context, stream);
    await new Promise((finish, fail) => {
      if (signal.aborted) finish();
      signal.addEventListener("abort", finish);
      track.onended = () => fail(new Error("The microphone was unplugged or turned off."));
      port.onmessage = ({ data }) => {
        try {
          onBlock(data, context.sampleRate);
        } catch (error) {
          fail(error);
        }
      };
    });
  } finally {
    if (port) port.onmessage = null;
    track.stop();
    context?.close();
  }
}

/** Return a block's peak, in dB. */
export const peakOf = (block) =>
  20 * Math.log10(block.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1e-5));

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

/** Firefox states no rate for a microphone, and cuts its sound to the output's, whatever we ask. */
function checkOutputRate(rate) {
  if (rate >= BANK_RATE) return;
  throw new Error(
    `This browser would record at the ${rate / 1000} kHz of the sound output, and lose much of ` +
      "the voice. Choose another output and restart the browser, or use another browser.",
  );
}

/** Resolve to the port on which blocks of samples arrive. */
async function startWorklet(context, stream) {
  await context.audioWorklet.addModule("worklet.js").catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  const node = new AudioWorkletNode(context, "capture", {
    numberOfOutputs: 0,
    channelCount: 1,
    channelCountMode: "explicit",
    processorOptions: { size: Math.round(BLOCK * context.sampleRate) },
  });
  context.createMediaStreamSource(stream).connect(node);
  return node.port;
}
