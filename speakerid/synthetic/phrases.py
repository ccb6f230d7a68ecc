"""The sounds of two Korean phrases, as targets for an average man's vocal tract."""

from typing import NamedTuple


class Phone(NamedTuple):
    """Formants and the centre of the hiss are in Hz; the sources' levels are amplitudes."""

    f1: float
    f2: float
    f3: float
    voicing: float = 1.0
    aspiration: float = 0.0
    hiss: float = 0.0
    hiss_centre: float = 4000.0
    damping: float = 1.0
    """A factor on the formants' bandwidths."""


PHONES = {
    "a": Phone(740, 1280, 2550),
    "ae": Phone(520, 1850, 2560),
    "eo": Phone(560, 980, 2620),
    "i": Phone(290, 2200, 2950, voicing=0.7),
    "u": Phone(340, 900, 2350, voicing=0.7),
    "y": Phone(290, 2150, 2900, voicing=0.5),
    "l": Phone(340, 1650, 2750, voicing=0.45, damping=1.4),
    "r": Phone(380, 1450, 2400, voicing=0.3, damping=1.6),
    "m": Phone(260, 1050, 2250, voicing=0.35, damping=2.2),
    "h": Phone(650, 1500, 2550, voicing=0, aspiration=0.2, damping=2),
    "s": Phone(320, 1500, 2600, voicing=0, hiss=0.18, hiss_centre=5400),
    "ch": Phone(320, 1950, 2750, voicing=0, hiss=0.3, hiss_centre=4000),
    "kk": Phone(330, 2150, 2500, voicing=0, hiss=0.25, hiss_centre=2500),
    "-": Phone(300, 1800, 2500, voicing=0),
}

PASS_PHRASE = "열려라 참깨"
OTHER_PHRASE = "수리수리 마수리"

# Each phone with its length in milliseconds. A dash is the silence of a closed mouth.
PHRASES = {
    PASS_PHRASE: (
        "y:60 eo:90 l:100 y:40 eo:80 r:30 a:140 -:60 ch:70 h:40 a:90 m:90 -:70 kk:25 ae:180"
    ),
    OTHER_PHRASE: "s:100 u:80 r:30 i:90 s:90 u:80 r:30 i:130 m:80 a:110 s:90 u:80 r:30 i:170",
}
