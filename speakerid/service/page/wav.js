/** Return blocks of samples as a mono 32-bit float WAV file. */
export function wav(blocks, rate) {
  const bytes = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const header = [
    "RIFF",
    Uint32Array.of(36 + bytes),
    "WAVEfmt ",
    Uint32Array.of(16),
    Uint16Array.of(3, 1),
    Uint32Array.of(rate, 4 * rate),
    Uint16Array.of(4, 32),
    "data",
    Uint32Array.of(bytes),
  ];
  return new File([...header, ...blocks], "recording", { type: "audio/wav" });
}
