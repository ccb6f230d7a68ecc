// Records one take as a WAV file, which ends by itself once a phrase has been said.
import { BLOCK, capture, peakOf } from "./microphone.js";
import { PhraseFinder } from "./speech.js";
import { wav } from "./wav.js";

const LONGEST_TAKE = 15; // seconds of a phrase, and of waiting for one

/**
 * Resolve to {file, levels}, or to null if `stopper` ended the take before it began.
 * `onBlock` gets each block's peak in dB, and whether a voice has been heard.
 */
export async function recordTake(stopper, onBlock) {
  const [blocks, levels] = [[], []];
  let rate, finder, phrase;
  await capture(stopper.signal, (block, blockRate) => {
    finder ??= new PhraseFinder((rate = blockRate));
    finder.feed(block);
    phrase = finder.find();
    blocks.push(block);
    levels.push(peakOf(block));
    onBlock(levels.at(-1), phrase !== null);
    const seconds = blocks.length * BLOCK - (phrase?.start ?? 0);
    if (phrase?.hasEnded || seconds >= LONGEST_TAKE) stopper.abort();
  });
  if (!blocks.length) return null;
  // A noise before the phrase would be enrolled as part of it.
  const first = Math.floor((phrase?.start ?? 0) / BLOCK);
  return { file: wav(blocks.slice(first), rate), levels: levels.slice(first) };
}
