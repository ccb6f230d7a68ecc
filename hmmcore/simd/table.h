/* Compiles every kernel for the instruction set that the including file describes. */
#include "kernels.h"
#include "vector.h"

#include "elementary.h"
#include "frame_loops.h"
#include "gaussian_loops.h"
#include "moment_loops.h"
#include "projection_loops.h"
#include "sweep_loops.h"
#include "trellis_loops.h"

const Kernels FOR_THIS_SET(kernels) = {
    .name = NAME,
    .standardise = standardise,
    .whiten = whiten,
    .transpose = transpose,
    .pack_gaussian = pack_gaussian,
    .score_gaussians = score_gaussians,
    .mix = mix,
    .score_mixture = score_mixture,
    .score_projected = score_projected,
    .pick_best = pick_best,
    .add_moments = add_moments,
    .add_products = add_products,
    .sum = sum,
    .level = level,
    .log_step = log_step,
    .linear_step = linear_step,
    .max_step = max_step,
    .log_sweep = log_sweep,
    .linear_sweep = linear_sweep,
    .max_sweep = max_sweep,
    .chain_posteriors = chain_posteriors,
    .log_posteriors = log_posteriors,
    .linear_posteriors = linear_posteriors,
    .log_transitions = log_transitions,
    .linear_transitions = linear_transitions,
};
