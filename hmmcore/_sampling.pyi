from hmmcore.checks import Doubles, Indices

def draw_path(
    startprob: Doubles, transmat: Doubles, endprob: Doubles, draws: Doubles
) -> Indices: ...
