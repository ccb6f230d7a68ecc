"""A small synthetic corpus with every role, on which a recogniser makes some errors."""

import soundfile

from speakerid.synthetic import OTHER_PHRASE, Voice
from speakerid.tables import write_table

NAMES = ["민수", "<b>Ana</b>", "=1+1", "007", "$x$", "Bo", "Cy"]


def write_corpus(folder):
    rows = []

    def add(name, role, recording):
        rows.append([f"{len(rows)}.wav", name, role])
        soundfile.write(folder / rows[-1][0], *recording)

    for seed, name in enumerate(NAMES):
        voice = Voice.from_seed(seed)
        for take in range(2):
            add(name, "enroll", voice.say(take=take))
            add(name, "test", voice.say(take=take, week=1 + 30 * take))
        add(name, "wrong_phrase", voice.say(OTHER_PHRASE))
    for seed in (100, 101, 102):
        add(f"stranger {seed}", "stranger", Voice.from_seed(seed).say())
    # One mislabelled probe and one with no speech make sure that there are errors to count.
    add("Bo", "test", Voice.from_seed(0).say(take=9))
    add("Cy", "test", ([0.0] * 16000, 16000))
    write_table(folder / "manifest.csv", ["path", "speaker", "role"], rows)
    return folder / "manifest.csv"
