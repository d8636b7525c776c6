// Every kernel of Winograd's algorithm. Sizes are arguments, so one build serves a whole network.
#define ROWS_OF_FLOATS
#include "cpu/winograd_convolve.cl"
#include "cpu/winograd_gradient.cl"
