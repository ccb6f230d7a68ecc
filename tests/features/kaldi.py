"""Kaldi's MFCCs, set up as ours are."""

import kaldi_native_fbank as kaldi
import numpy as np


def kaldi_mfcc(samples, *, length=400, hop=160, lifter=0):
    options = kaldi.MfccOptions()
    options.use_energy, options.cepstral_lifter = False, lifter
    framing, filters = options.frame_opts, options.mel_opts
    framing.frame_length_ms, framing.frame_shift_ms = length / 16, hop / 16
    framing.dither, framing.remove_dc_offset, framing.window_type = 0, False, "hamming"
    filters.num_bins, filters.low_freq = 24, 0
    # Kaldi's own triangles are straight in mels. These, like ours, are straight in Hz.
    filters.is_librosa, filters.use_slaney_mel_scale, filters.norm = True, False, ""
    online = kaldi.OnlineMfcc(options)
    online.accept_waveform(16000, samples)
    return np.array([online.get_frame(frame) for frame in range(online.num_frames_ready)])
