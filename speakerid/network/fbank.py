"""Kaldi's log mel filter banks, as each maker of networks sets them up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from speakerid.errors import MissingExtraError
from speakerid.features.spectra import Frames

RATE = 16000
BANDS = 80
FRAMES_PER_SECOND = 100


@dataclass(frozen=True)
class Fbank:
    """Frames of 25 ms every 10 ms, without dither. The defaults are Kaldi's."""

    window: str = "povey"
    full_scale: float = 1.0
    """What a sample of 1 becomes. It decides how quiet a band can be before the log's floor."""
    high: float = RATE / 2
    """The top of the highest band, in Hz."""
    snip_edges: bool = True

    def frames(self, samples: NDArray[np.float32]) -> Frames:
        """Return (frames, BANDS) for 16 kHz samples."""
        try:
            import kaldi_native_fbank as kaldi
        except ImportError as error:
            raise MissingExtraError.for_extra("neural", "a network needs ONNX Runtime") from error

        options = kaldi.FbankOptions()
        framing, filters = options.frame_opts, options.mel_opts
        framing.dither, framing.window_type, framing.snip_edges = 0, self.window, self.snip_edges
        filters.num_bins, filters.high_freq = BANDS, self.high
        online = kaldi.OnlineFbank(options)
        online.accept_waveform(RATE, (samples * self.full_scale).tolist())
        online.input_finished()
        rows = [online.get_frame(frame) for frame in range(online.num_frames_ready)]
        return np.array(rows, np.float32).reshape(-1, BANDS)


FBANKS = {
    # FBank in speakerlab/process/processor.py
    "3d-speaker": Fbank(),
    # compute_fbank in wespeaker/bin/infer_onnx.py
    "wespeaker": Fbank(window="hamming", full_scale=2**15),
    # FeatureExtractorConfig in sherpa-onnx/csrc/features.h, which it uses for both makers' networks
    "sherpa-onnx": Fbank(high=7600, snip_edges=False),
}
