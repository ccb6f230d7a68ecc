/* SSE2 on x86-64, NEON on AArch64, and whatever the compiler has elsewhere. */
#define LANES 4
#define NAME "baseline"
#define FOR_THIS_SET(name) baseline_##name
