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
    .transpose = transpose,
    .pack_gaussian = pack_gaussian,
    .score_gaussians = score_gaussians,
    .mix = mix,
    .score_mixture = score_mixture,
    .score_projected = score_projected,
    .project_exactly = project_exactly,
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
    .log_posteriors = log_posteriors,
    .linear_posteriors = linear_posteriors,
    .log_transitions = log_transitions,
    .linear_transitions = linear_transitions,
};
