// Hears when a phrase has been said. Loudness alone would take a knock or a chime for one.

const RATE = 8000; // Hz, roughly, at which the sound is studied
const HOP = 0.01; // seconds from one frame to the next
const FRAME = 0.03; // seconds
const LEAD = 0.5; // seconds kept before the phrase, from which the bank learns the room

const CLEAR_SPEECH = 0.25; // seconds of vowels
const SYLLABLE_SWING = 8; // dB between the louder and the quieter parts of a phrase
const FINAL_PAUSE = 0.9; // seconds after clear speech
const DOUBTFUL_PAUSE = 2.5; // seconds after less, which may be a short word, a cough or a bark

const DIGITAL_SILENCE = -100; // dB
const SOUND_RISE = 9; // dB above the room
const SOUND_RANGE = 30; // dB below a sound's peak, where only its echo is left
const VOWEL_RANGE = 20; // dB below a sound's peak

const MUFFLING = 0.7; // a filter's pole, near 450 Hz, so that formants do not pass for the pitch
const LOWEST_PITCH = 64; // Hz
const HIGHEST_PITCH = 420; // Hz
const PERIODIC = 0.55; // correlation of a voiced frame with itself, one period on
const NEARLY = 0.93; // of the best correlation
const SHORTEST_VOWEL = 3; // frames
const LARGEST_GLIDE = 0.15; // of the pitch, from one frame to the next
const LEAST_MOVEMENT = 0.01; // of the pitch, within a vowel; a tone has none

/** Takes a microphone's samples as they come. */
export class PhraseFinder {
  /** Each frame's {level, pitch}, in dB and in Hz. The pitch is 0 if there is none. */
  frames = [];
  #step;
  #rate;
  #sum = 0;
  #summed = 0;
  #pending = [];

  constructor(rate) {
    this.#step = Math.max(1, Math.round(rate / RATE));
    this.#rate = rate / this.#step;
  }

  feed(samples) {
    for (const sample of samples) {
      this.#sum += sample;
      if (++this.#summed < this.#step) continue;
      this.#pending.push(this.#sum / this.#step);
      this.#sum = this.#summed = 0;
      if (this.#pending.length < FRAME * this.#rate) continue;
      this.frames.push(measure(this.#pending, this.#rate));
      this.#pending.splice(0, Math.round(HOP * this.#rate));
    }
  }

  /** Return {start, hasEnded}, with the start in seconds, or null if no voice has been heard. */
  find() {
    const levels = this.frames.map(({ level }) => level);
    // A microphone starts with digital silence, which says nothing of the room.
    const room = quantile(levels.filter((level) => level > DIGITAL_SILENCE), 0.05);
    const voiced = sounds(levels, room + SOUND_RISE)
      .map((sound) => ({ ...sound, vowels: this.#vowelSeconds(sound, room) }))
      .filter(({ vowels }) => vowels > 0);
    if (!voiced.length) return null;
    const clear = voiced.find((sound) => sound.vowels >= CLEAR_SPEECH && swells(sound, levels));
    const pause = (levels.length - 1 - (clear ?? voiced.at(-1)).last) * HOP;
    return {
      start: Math.max(0, (clear ?? voiced[0]).first * HOP - LEAD),
      hasEnded: pause >= (clear ? FINAL_PAUSE : DOUBTFUL_PAUSE),
    };
  }

  /** Return for how long the pitch stays in a voice's range, and moves as a voice's does. */
  #vowelSeconds({ first, last, peak }, room) {
    const faintest = Math.max(room + SOUND_RISE, peak - VOWEL_RANGE);
    const runs = [[]];
    for (const { level, pitch } of this.frames.slice(first, last + 1)) {
      const isVoiced = level > faintest && pitch > 0 && pitch < HIGHEST_PITCH;
      const glides = Math.abs(pitch / runs.at(-1).at(-1) - 1) < LARGEST_GLIDE;
      if (isVoiced && glides) runs.at(-1).push(pitch);
      else runs.push(isVoiced ? [pitch] : []);
    }
    const moves = (run) => quantile(run, 0.8) / quantile(run, 0.2) > 1 + LEAST_MOVEMENT;
    return HOP * runs.filter((run) => run.length >= SHORTEST_VOWEL && moves(run)).flat().length;
  }
}

/** Return the stretches of frames above the threshold that have a long pause between them. */
function sounds(levels, threshold) {
  const found = [];
  levels.forEach((level, frame) => {
    if (!(level > threshold)) return;
    const sound = found.at(-1);
    if (!sound || (frame - sound.last) * HOP > FINAL_PAUSE) {
      found.push({ first: frame, last: frame, peak: level });
    } else if (level > sound.peak - SOUND_RANGE) {
      Object.assign(sound, { last: frame, peak: Math.max(sound.peak, level) });
    }
  });
  return found;
}

/** Say whether a sound rises and falls as syllables do. An engine has a pitch, and does not. */
function swells({ first, last }, levels) {
  const own = levels.slice(first, last + 1);
  return quantile(own, 0.8) - quantile(own, 0.2) > SYLLABLE_SWING;
}

function measure(samples, rate) {
  const mean = samples.reduce((sum, x) => sum + x) / samples.length;
  const frame = samples.map((x) => x - mean);
  const power = frame.reduce((sum, x) => sum + x * x, 0) / frame.length;
  return { level: 10 * Math.log10(power + 1e-12), pitch: pitchOf(muffled(muffled(frame)), rate) };
}

function muffled(frame) {
  let last = 0;
  return frame.map((x) => (last = x + MUFFLING * last));
}

/** By autocorrelation. The first peak that is nearly the best is the period, not its multiples. */
function pitchOf(frame, rate) {
  const likeness = Array.from({ length: rate / LOWEST_PITCH }, (_, lag) => correlation(frame, lag));
  const firstTrough = likeness.findIndex((value) => value < 0);
  const best = Math.max(...likeness.slice(firstTrough));
  if (firstTrough < 0 || !(best > PERIODIC)) return 0;
  for (let lag = firstTrough; lag < likeness.length - 1; lag++) {
    const [before, at, after] = likeness.slice(lag - 1, lag + 2);
    if (at <= before || at < after) continue;
    // The true peak lies between the samples, on a parabola through these three.
    const shift = (before - after) / (2 * (before - 2 * at + after));
    if (at - ((before - after) * shift) / 4 > NEARLY * best) return rate / (lag + shift);
  }
  return 0;
}

function correlation(frame, lag) {
  let both = 0, early = 0, late = 0;
  for (let at = lag; at < frame.length; at++) {
    both += frame[at] * frame[at - lag];
    early += frame[at - lag] ** 2;
    late += frame[at] ** 2;
  }
  return both / Math.sqrt(early * late);
}

function quantile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.floor(share * values.length)];
}
